"""Control flow, on any kind of node: blocks of any stage, or functions and their calls.

Nothing here is trusted. No walk recurses, so a graph may be of any depth.
"""
