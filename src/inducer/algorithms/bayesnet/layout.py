"""Kernels that cut a plan down to the states that one case leaves possible, in less time than running it takes."""

import math

from inducer._jit import Bytes, Floats, Ints, Ints2, inline, kernel, subroutine, unsigned
from inducer.algorithms.bayesnet.net import Families
from inducer.algorithms.bayesnet.plan import Plan
from inducer.algorithms.bayesnet.sweeps import INNER, MADE, OUTER, Triples

_ALLOWED, _SUPPORTED = 1, 2
_INNER_LENGTH = 64


@inline
def _next_state(net: Families, allowed: Bytes, variable: int, state: int) -> int:
    while state < net.sizes[variable] and not allowed[net.slots[variable] + state]:
        state += 1
    return state


@inline
def _first_entry(net: Families, allowed: Bytes, variable: int, digits: Ints) -> int:
    """The first entry of the variable's table whose states are all allowed. `digits` gets each member's state."""
    entry = net.table_starts[variable]
    for member in range(net.member_starts[variable], net.member_starts[variable + 1]):
        digits[member] = _next_state(net, allowed, net.members[member], 0)
        entry += digits[member] * net.strides[member]
    return entry


@inline
def _next_entry(net: Families, allowed: Bytes, variable: int, digits: Ints, entry: int) -> int:
    """Like an odometer; -1 after the last."""
    for member in range(net.member_starts[variable + 1] - 1, net.member_starts[variable] - 1, -1):
        state = _next_state(net, allowed, net.members[member], digits[member] + 1)
        carry = state == net.sizes[net.members[member]]
        if carry:
            state = _next_state(net, allowed, net.members[member], 0)
        entry += (state - digits[member]) * net.strides[member]
        digits[member] = state
        if not carry:
            return entry
    return -1


@subroutine
def _revise(net: Families, allowed: Bytes, variable: int, digits: Ints, stale: Bytes) -> bool:
    """Forbid the family's states that have only zeros in the variable's table. False if it has nothing else."""
    members, found = range(net.member_starts[variable], net.member_starts[variable + 1]), False
    entry = _first_entry(net, allowed, variable, digits)
    while entry >= 0:
        if net.probabilities[entry] > 0:
            found = True
            for member in members:
                allowed[net.slots[net.members[member]] + digits[member]] = _SUPPORTED
        entry = _next_entry(net, allowed, variable, digits, entry)
    for member in members:
        other = net.members[member]
        for slot in range(net.slots[other], net.slots[other + 1]):
            if allowed[slot] == _ALLOWED:
                stale[other] = 1
                for child in range(net.child_starts[other], net.child_starts[other + 1]):
                    stale[net.children[child]] = 1
            allowed[slot] = allowed[slot] == _SUPPORTED
    stale[variable] = 0
    return found


@kernel
def narrow(net: Families, allowed: Bytes, digits: Ints, stale: Bytes) -> bool:
    """Clear allowed[slots] wherever the tables' zeros rule a state out (arc consistency). False if none is left."""
    changed = True
    while changed:
        changed = False
        for turn in range(-len(stale), len(stale)):  # up the network, and down again
            variable = net.order[max(turn, -turn - 1)]
            if stale[variable]:
                changed = True
                if not _revise(net, allowed, variable, digits, stale):
                    return False
    return True


@kernel
def list_entries(net: Families, plan: Plan, allowed: Bytes, digits: Ints, entries: Ints) -> None:
    """Fill `entries` with the positions in the plan's variables' tables whose states are all allowed."""
    count = 0
    for variable in plan.variables:
        entry = _first_entry(net, allowed, variable, digits)
        while entry >= 0:
            entries[count] = entry
            count += 1
            entry = _next_entry(net, allowed, variable, digits, entry)


@kernel
def measure(plan: Plan, sizes: Ints, lengths: Floats) -> None:
    """Set the length of each scope, as a float because it may be astronomical."""
    for scope in range(len(lengths)):
        lengths[scope] = 1
        for at in range(plan.scope_starts[scope], plan.scope_starts[scope + 1]):
            lengths[scope] *= sizes[plan.scopes[at]]


@inline
def _stride(plan: Plan, sizes: Ints, table: int, variable: int) -> int:
    stride = 0
    for at in range(plan.scope_starts[table], plan.scope_starts[table + 1]):
        stride = 1 if plan.scopes[at] == variable else stride * sizes[plan.scopes[at]]
    return stride


@inline
def _repeat(triples: Triples, part: int, first: int, count: int, size: int, stride: int) -> None:
    """Give a list of `count` triples one more axis."""
    for at in range(first + count, first + count * size):
        triples[unsigned(at), part] = triples[unsigned(at - count), part] + stride


@kernel
def lay_steps(plan: Plan, sizes: Ints, lengths: Floats, starts: Ints, steps: Ints2, triples: Triples) -> int:
    """Fill steps[steps, 10], and `triples` unless it is empty. Returns the number of triples."""
    first = 0
    for step in range(len(steps)):
        loop = len(starts) - 1 + step
        axis, enough = plan.scope_starts[loop + 1] - 1, max(_INNER_LENGTH, math.sqrt(lengths[loop]))
        for part in range(3):
            for end in range(2):
                steps[step, MADE + 2 * part + end] = starts[plan.steps[step, part] + end]
        for which in range(INNER, OUTER - 1, OUTER - INNER):
            count = 1
            for part in range(3 if len(triples) else 0):
                triples[first, part] = steps[step, MADE + 2 * part] if which == OUTER else 0
            while axis >= plan.scope_starts[loop] and (which == OUTER or count < enough):
                variable = plan.scopes[axis]
                for part in range(3 if len(triples) and sizes[variable] > 1 else 0):
                    stride = _stride(plan, sizes, plan.steps[step, part], variable)
                    _repeat(triples, part, first, count, sizes[variable], stride)
                count *= sizes[variable]
                axis -= 1
            steps[step, which], steps[step, which + 1] = first, first + count
            first += count
    return first
