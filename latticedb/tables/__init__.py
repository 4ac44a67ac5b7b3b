"""The default method for tables: an additive rule ensemble, learnt by gradient boosting.

A rule is a conjunction of conditions on columns. A row's score is a base score, plus the *points*
(the rule weights) of each rule that it meets. A model either classifies or, in regression, predicts
a number. Start with model.py for what is learnt, learning.py for how, and classifier.py for how
rows are answered.
"""
