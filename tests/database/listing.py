"""What a stored lattice holds, in a form that tests can compare."""


def attributes_by_object(db, name):
    return {one.name: set(one.attributes) for one in db.objects(name)}
