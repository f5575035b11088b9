"""What a model is asked to do with a trick, and what a new store holds."""

SCAFFOLD = """\
Work through these steps in order, and show the owner your reasoning in brief.

1. Say in one sentence what the trick does and what it needs, leaving out the field that it came from.
2. Take every problem in turn. Which part of it has the shape that the trick needs? Call it a hit or a miss, and give \
the reason. Most are misses, and a shared word is no hit.
3. Pick the one or two misses that would cost most if you were wrong. Make the best case that the trick does apply \
there, and judge them again.
4. For each hit, read the problem's sparks with get_problem, so that you repeat none. Then restate the problem as the \
trick sees it. If that is better than its framing, save it with update_problem.
5. For each hit, call capture_spark with one experiment: the cheapest that could show the idea to be wrong. Give your \
prior and the cost of trying now, before anything is known.

If nothing hit, say so and capture nothing."""

NOTHING_OPEN = "No problem is open, so there is nothing to try the trick on. Ask the owner for one to add."

STARTERS = (
    {
        "title": "Notice when a difficulty keeps coming back",
        "statement": "The same obstacle turns up in different projects under different names, and is worked round "
        "each time. What would show that it is one problem, and worth a place on this list?",
    },
    {
        "title": "Decide how much to spend on a long shot",
        "statement": "Every experiment has a known cost and an unknown payoff. Which rule says what to try next, "
        "and when to stop trying?",
    },
    {
        "title": "Bring up an old problem at the moment it can be moved",
        "statement": "A list helps only when someone looks at it. How can the right problem come up unasked, "
        "and seldom enough that it is still read?",
    },
)
