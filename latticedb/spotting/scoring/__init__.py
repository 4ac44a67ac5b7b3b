"""The last stages of spotting: each proposal is measured and scored, and the best are kept.

Start with `weighing`, which applies the regression that `score` defines. Its measurements come from
three modules: `comparing` sets a place against its example's `appearance`, `rivals` against another
class's example, and `self_training` against the sheet's sure hits. `non_maximum_suppression` then
keeps the best candidate for each piece of ink.
"""
