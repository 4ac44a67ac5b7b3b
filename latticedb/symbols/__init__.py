"""From images of symbols to the features that a classifier cuts."""
