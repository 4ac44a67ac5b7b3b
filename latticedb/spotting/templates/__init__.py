"""The first stage of spotting: stored examples become templates.

`selection` chooses the examples, `building` makes a `template` of each, and a `bank` holds those
that are sought together.
"""
