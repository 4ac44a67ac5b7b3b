"""Random read-only queries over a lattice's graph, whose answers do not depend on the engine."""

STEPS = {
    "Concept": [
        (arrow, "Concept")
        for arrow in (
            *("-->", "<--", "--", "-[:SUCCESSOR]->", "<-[:SUCCESSOR]-"),
            *("-[*]->", "<-[*2..]-", "-[*0..1]->", "-[:SUCCESSOR*2]-", "-[*..2]-"),
        )
    ],
    "Object": [("-[:HAS]->", "Attribute"), ("--", "Attribute")],
    "Attribute": [("<-[:HAS]-", "Object"), ("-[*2]-", "Attribute")],
}
VALUES = {
    "Concept": [
        *("{}.id", "{}.support", "{}.majority", "{}.purity", "size({}.intent)", "{}.intent"),
        *("{}.intent[0]", "{}.support / 2", "{}.name", "COUNT {{ ({})-->() }}"),
    ],
    "Object": ["{}.name", "{}.class", "{}.synthetic", "coalesce({}.class, '?')", "{}.id"],
    "Attribute": ["{}.name", "toUpper({}.name)", "size({}.name)", "{}.low", "{}.type"],
}
TESTS = {
    "Concept": [
        *("{}.support > 2", "{}.purity = 1", "{}.majority <> 'x'", "'legs' IN {}.intent"),
        *("{}.majority IS NULL", "{}.support IN [1, 3, 4]", "({})-->()-->()"),
        "EXISTS {{ ({})<-[*]-(up) WHERE up.support = 4 }}",
        "any(name IN {}.intent WHERE name CONTAINS 'g')",
    ],
    "Object": ["{}.class = 'x'", "{}.class IN ['y', null]", "{}.name < 'o4'", "{}.synthetic"],
    "Attribute": ["{}.name ENDS WITH 's'", "{}.name =~ '[a-z]+'", "{}.low > 0"],
}


def generated_query(chance):
    labels = {"a": chance.choice(["Concept", "Concept", "Object", "Attribute"])}
    query = f"MATCH (a:{labels['a']} {{lattice: $lattice}})"
    for last, new in list(zip("ab", "bc", strict=True))[: chance.randrange(3)]:
        arrow, label = chance.choice(STEPS[labels[last]])
        again = [f" MATCH ({last})", f" OPTIONAL MATCH ({last})", f" WITH * MATCH ({last})"]
        query += chance.choice(["", "", f", ({last})", *again]) + f"{arrow}({new})"
        labels[new] = label
    if chance.random() < 0.7:
        tests = [chance.choice(["", "NOT "]) + _pick(chance, labels, TESTS) for _ in range(2)]
        query += " WHERE " + chance.choice([" AND ", " OR ", " XOR "]).join(tests)
    return f"{query} {_projection(chance, labels)}"


def _projection(chance, labels):
    first, second = _pick(chance, labels, VALUES), _pick(chance, labels, VALUES)
    last = list(labels)[-1]
    total = chance.choice(
        [
            *("count(*)", f"count({last})", f"count(DISTINCT {last})", f"count({second})"),
            *(f"min({second})", f"max({second})", f"size(collect(DISTINCT {second}))"),
        ]
    )
    order = f"ORDER BY x{chance.choice(['', ' DESC'])}, y SKIP {chance.randrange(2)} LIMIT 5"
    return chance.choice(
        [
            f"RETURN {first} AS x, {second} AS y",
            f"RETURN DISTINCT {first}",
            f"RETURN {first} AS x, {second} AS y {order}",
            f"RETURN {total}",
            f"RETURN {first}, {total}",
            f"RETURN {first} AS x, {total} AS y {order}",
            f"WITH {first} AS a, count(*) AS n WHERE n > 1 RETURN a, n",
            f"WITH DISTINCT {last} RETURN count(*)",
            f"WITH {first} AS x, {total} AS y {order} WHERE y IS NOT NULL RETURN x, y",
            f"WITH {first} AS x, {total} AS y MATCH (a:Attribute {{lattice: $lattice}})<--(b)"
            " RETURN x, y, count(b)",
        ]
    )


def _pick(chance, labels, choices):
    variable = chance.choice(list(labels))
    return chance.choice(choices[labels[variable]]).format(variable)
