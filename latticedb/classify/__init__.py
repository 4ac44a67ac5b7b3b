"""What all the classification methods share: training, answering, explaining and evaluating.

A *reader* turns rows or images into features (readers.py), and a *model* turns features into class
probabilities (model.py). Both are stored in a *recipe*, and a *plugin* says which of each a method
uses (recipe.py). Start with training.py and classifier.py. The methods themselves are in the
packages `tables`, `symbols` and `papers`.
"""
