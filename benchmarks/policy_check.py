"""Seconds to hold `fs` against security policies. Exits with 1 past the target."""

import sys

import camille
from benchmarks.clock import best_of
from facade.linking.peers import Peer, Peers
from facade.security.check import check_policy
from facade.security.policy import Policy, parse_policy
from facade.security.summary import Summary

TARGET_SECONDS = 2
RUNS = 2

# Each holds, so the whole model is searched. Alternating fixpoints make the hardest game.
POLICIES = {
    "four shorthands": """
        no send after read key unless in vault.sign
        no send debug before success of fs.fs_is_verified
        never write in fs.fs_read, fs.fs_read_byte, fs.fs_size
        never send debug
    """,
    "a formula: nothing follows the reply": """
        formula nu X. [not send] X and [send] [any] false
    """,
    "a formula with alternation: no endless sending": """
        formula nu X. mu Y. [send] Y and [not send] X
    """,
}


def main() -> int:
    module = camille.build("fs")
    peers = Peers([Peer.of(module)])
    print("| policy | verify and check, seconds | check alone |")
    print("| :-- | --: | --: |")
    summaries, slowest = {"fs": camille.verify(module).summary}, 0.0
    verifying = best_of(RUNS, lambda: camille.verify(module))
    for name, text in POLICIES.items():
        checking = _checking(parse_policy(text, name), peers, summaries)
        print(f"| {name} | {verifying + checking:.2f} | {checking:.2f} |")
        slowest = max(slowest, verifying + checking)
    return int(slowest > TARGET_SECONDS)


def _checking(policy: Policy, peers: Peers, summaries: dict[str, Summary]) -> float:
    return best_of(RUNS, lambda: check_policy(policy, peers, summaries))


if __name__ == "__main__":
    sys.exit(main())
