"""The untrusted tools. A fault here gives a refused module or a wrong answer, never an escape."""
