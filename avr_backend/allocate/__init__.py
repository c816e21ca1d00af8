"""Decides which operations are needed, and where each value lives.

`liveness` drops dead bytes. `peepholes`, `scheduling`, `constants` and `recursion` then prepare the
routine, and `avr_backend.code_n.allocation` runs the allocator itself:

1. `timeline` numbers the operations, and finds the intervals in which each register is live.
2. `webs` coalesces every copy that it can, and pairs the halves of words.
3. `costs` says what each register, or memory, would cost a web or a pair at each operation.
4. `assignment` places them by priority, and then lets those that came off badly evict others.
5. `splitting` cuts a live range that finds no one register.
6. `slots` makes the moves between the parts, and shares the spill slots.
"""
