// One query a line, for which both stores give the same rows, in the same order after ORDER BY.
// `@` stands for {lattice: $lattice}.

// Sorting and paging by what was projected, or by what was not
MATCH (o:Object @) WITH o.class AS kind, count(*) AS size ORDER BY count(*), kind DESC LIMIT 2 RETURN kind, size
MATCH (c:Concept @) WITH size(c.intent) AS depth, max(c.support) AS top ORDER BY size(c.intent) DESC LIMIT 2 RETURN depth, top
MATCH (c:Concept @) WITH c.majority AS m, sum(c.examples) AS e ORDER BY sum(c.examples) % 7, c.majority SKIP 1 LIMIT 2 RETURN *
MATCH (c:Concept @) WITH DISTINCT c.examples AS e ORDER BY c.examples DESC LIMIT 3 RETURN collect(e)
MATCH (c:Concept @) RETURN 20 - c.support AS support, c.id ORDER BY support, c.support, c.id LIMIT 6
MATCH (c:Concept @) WITH c.id AS c ORDER BY c DESC LIMIT 3 RETURN c
MATCH (c:Concept @) WITH c.intent AS i ORDER BY c.support DESC, c.id LIMIT 9 WHERE c.purity < 1 RETURN i
MATCH (o:Object @) RETURN o.name ORDER BY COUNT { (o)--() } DESC, toUpper(o.name) DESC
MATCH (o:Object @)-->(a) RETURN a.name, count(*) ORDER BY count(*) DESC, a.name OFFSET 1
MATCH (o:Object @) WITH o ORDER BY o.name DESC WITH o.class AS k, collect(o) AS os RETURN k, os[0].name, [one IN os | one.name]
UNWIND [0.0, -1.0 * 0, 1.0 / 0.0, 0.0 / 0.0, null, -2.0] AS x RETURN x, 1 / x ORDER BY x
// Aggregates
MATCH (c:Concept @) RETURN c.support, stDev(c.examples), stDev(DISTINCT c.purity), avg(c.purity), sum(c.purity), min(c.intent)
MATCH (c:Concept @) WHERE c.support < 0 RETURN stDev(c.support), sum(c.purity), avg(c.support), collect(c), max(c.id), count(c)
MATCH (o:Object @) RETURN o.class, CASE WHEN count(*) > 3 THEN 'many' ELSE 'few' END + ' ' + o.class, {n: -count(o)}
MATCH (o:Object @)-->(a) WITH o, o.name + count(a) AS tag, [n IN collect(a.name) WHERE n STARTS WITH 'l'] AS ls RETURN o{.class, tag, ls}
MATCH (c:Concept @) RETURN c.purity, count(*), count(*) AS again, c.purity AS twice
MATCH (c:Concept @) WHERE c.support > 0 RETURN sum(-c.purity * log(c.purity)), count(log(1 - c.purity)), max(1 / (1 - c.purity)) > 1e300
MATCH (o:Object @)-[r]->(a) RETURN count(DISTINCT r), count(DISTINCT [o.class, a.name]), count(DISTINCT {k: o.class})
MATCH (o:Object @)-[r]->(a) WITH DISTINCT type(r) AS t, a RETURN t, count(*)
MATCH (c:Concept @) WITH collect(DISTINCT [c.majority, c.support]) AS ps UNWIND ps AS p WITH p WHERE p[1] > 2 RETURN p[0] + p[1], reverse(p)[0] ORDER BY p
// Names and keys
WITH {label: 'l', id: 1, `a b`: 2, type: {start: 3}} AS m, 'label' AS k RETURN m[k], m['id'], m.`a b`, m.type.start, m.end, m
RETURN {labels: ['a'], properties: {}, nodes: [], relationships: [], start: 1, end: 2, type: 3} AS m
MATCH (c:Concept @)-->(d) WITH c.support - d.support AS drop, d.intent AS set WHERE drop > 1 AND 'legs' IN set RETURN drop, set[0] AS use, size(set) AS call ORDER BY drop DESC, use, call
MATCH (c:Concept @) WITH c.majority AS m, count(*) AS n WHERE COUNT { (c:Concept @) } > n MATCH (c:Concept @) RETURN m, count(c)
MATCH (a:Concept @)-->(b) WITH a AS b, b AS a MATCH (a)-->(c)<--(d)<--(b) RETURN count(*)
MATCH (o:Object @) RETURN o.name, o.title, o.id, o['class'], o.label, o:Object, o:Concept|Object, labels(o), [o IN [1] | o + 1]
MATCH (l:Lattice {key: $lattice}) RETURN l.complete, l.expanded + 1, l.method, l.min_support, l.edges / 2, 'Lattice' IN labels(l), size(labels(l))
MATCH (`a b`:Object @) WITH `a b`, 1 AS Z RETURN count(`a b`), Z, 2 AS `x``y`
CYPHER 5 MATCH (o:Object @) RETURN count(*)
EXPLAIN MATCH (o:Object @) RETURN o.name, 1 / 0.0
PROFILE MATCH (o:Object @) RETURN count(*)
// Patterns
MATCH (a:Attribute|Object @) RETURN count(*), count(a.class), count(a.feature)
MATCH (a:Concept:Object @) RETURN count(*)
MATCH (a:Nothing @) RETURN count(*), max(a.name)
MATCH (o:Object @) OPTIONAL MATCH (o)-[:NOTHING]->(a) RETURN o.name, a, a.name, a{.name} AS m, labels(a), a:Attribute, COUNT { (a)--() }, EXISTS { (a)--() }, [(a)--(b) | b.name]
MATCH (o:Object {lattice: $lattice, colour: 'red'}) RETURN count(*)
MATCH (c:Concept @) MATCH (o:Object {lattice: $lattice, class: c.majority}) RETURN c.id, count(o)
UNWIND [null, 'x'] AS k OPTIONAL MATCH (o:Object {lattice: $lattice, class: k}) RETURN k, count(o)
MATCH (c:Concept {lattice: $lattice, support: 2.0, purity: 1} WHERE size(c.intent) > 1)<-->(d WHERE d.support > c.support) RETURN c.id, d.id
MATCH (a:Concept @)-[r]->(b)-[s]-(c), (c)-[t]-(d) RETURN count(*), count(CASE WHEN r = t THEN 1 END)
MATCH (a:Concept @)-[*1..2]->(b), (a)-[*1..2]->(c) RETURN count(*)
MATCH (a:Concept @) RETURN a.id, COUNT { (a)-->(b), (a)-->(c) }, COUNT { (a)--()--() }, EXISTS { (a)-->(b), (a)-->(c) }, size([(a)--()--(b) | b])
MATCH (a:Concept @)-[*2..4]-(b) WHERE a.support > 6 RETURN DISTINCT a.id, b.id
MATCH (a:Concept @)-[*1..4]-(a) RETURN count(DISTINCT a)
MATCH (a:Object @)-[*1..2]-(b) RETURN a.name, count(DISTINCT b)
MATCH (a:Concept @)-[*0]->(b)-[*2..2]->(c) RETURN count(*)
MATCH p = (a:Concept @)<-[rs*2..3]-(b {support: 14}) RETURN [n IN nodes(p) | n.id], [r IN rs | startNode(r).id], [r IN relationships(p) | endNode(r).id], length(p)
MATCH p = (a:Concept @)-[rs*2]->(b:Concept {lattice: $lattice, support: 1})<--(c) RETURN [n IN nodes(p) | n.id], [r IN rs | endNode(r).id], length(p)
MATCH p = (a:Concept {lattice: $lattice, support: 14})-[*0..1]->(b) RETURN length(p), size(nodes(p)), last(nodes(p)) = b, b IN nodes(p)
MATCH p = (o:Object {lattice: $lattice, name: 'o4'}) RETURN length(p), [n IN nodes(p) | n.name]
MATCH p = (a:Concept @)-->(b), q = (b)-->(c)-->(d) RETURN length(p), length(q), nodes(p)[0] = a, nodes(q)[0] = b, count(*)
MATCH (a:Concept @) OPTIONAL MATCH p = (a)-[*3]->(b) RETURN a.id, count(p), max(length(p))
MATCH p = (a:Concept @)-[*]->(b) WHERE all(n IN nodes(p) WHERE n.purity >= 0.5) AND length(p) > 1 RETURN count(*)
MATCH (a:Concept @) RETURN a.id, size([p = (a)-[*..2]->(b) WHERE length(p) = 2 | b.id])
MATCH (a:Concept @)-[r]-(b) WITH r, a RETURN startNode(r) = a, r:SUCCESSOR, r.id, count(*)
MATCH (a:Concept @) WITH collect(a) AS cs RETURN [c IN cs WHERE c.support = 14 | COUNT { (c)-->() }], size([c IN cs WHERE (c)-->({support: 1})]), size([c IN cs WHERE c:Concept | 1])
MATCH (a:Concept @)-->(b) WITH {upper: a, lower: b} AS e WITH e.lower AS c, e.upper.support AS s MATCH (c)-->(d) RETURN s, count(d)
MATCH (a:Concept @)-[r]->() WITH endNode(r) AS b MATCH (b)-->(c) RETURN count(DISTINCT b), count(c)
MATCH (a:Concept @)-->(b) WITH collect(b) AS bs MATCH (c:Concept @) WHERE NOT c IN bs RETURN c.support
MATCH (o:Object @) WHERE NOT EXISTS { MATCH (o)-->(a) WHERE NOT (a)<--({name: 'o4'}) } RETURN o.name
MATCH (o:Object @) MATCH (a:Attribute @) WHERE NOT (o)--(a) WITH o, a LIMIT 1000 RETURN count(*)
MATCH (o:Object @)-->(a) WHERE a.name = 'legs' RETURN 1 LIMIT 3
MATCH (d:Concept {lattice: $lattice, support: 1}) MATCH (c)-[r*2]->(d) RETURN startNode(r[0]) = c, size([(e)-[s*2]->(d) WHERE startNode(s[0]) = e | 1]), count(*)
// Shortest paths
MATCH (a:Object @), (b:Object @), p = shortestPath((a)-[*]-(b)) WHERE a.name < b.name RETURN a.name, b.name, length(p)
MATCH (a:Concept @), (b:Concept @) WHERE a <> b MATCH p = allShortestPaths((a)-[:SUCCESSOR*]->(b)) RETURN a.id, b.id, count(p), max(length(p))
MATCH p = allShortestPaths((:Object {lattice: $lattice, name: 'o4'})-[*..4]-(:Object {lattice: $lattice, name: 'o0'})) RETURN [n IN nodes(p) | n.name]
MATCH (a:Concept @), (b:Concept @) OPTIONAL MATCH p = shortestPath((a)<-[*0..2]-(b)) RETURN length(p), count(*)
MATCH (a:Concept {lattice: $lattice, support: 14}) MATCH p = shortestPath((b:Concept {lattice: $lattice, support: 1})<-[*]-(a)) RETURN b.id, size(relationships(p)), nodes(p)[0] = b
// Subqueries and unions
MATCH (o:Object @) CALL (o) { MATCH (o)-->(a) WITH count(a) AS n RETURN n, o.class AS k } RETURN o.name, n, k
MATCH (o:Object @) CALL (o) { MATCH (o)-->(a) WITH count(a) AS n RETURN o.name + n AS tag } RETURN tag
MATCH (o:Object @) CALL (o) { MATCH (o)-->(a) WITH a ORDER BY a.name LIMIT 1 MATCH (a)<--(b) WHERE b <> o RETURN b } RETURN o.name, b.name
MATCH (o:Object @) CALL (o) { MATCH (o)-->(a) WITH DISTINCT size(a.name) AS n WHERE n > size(o.name) + 2 RETURN n ORDER BY n LIMIT 1 } RETURN o.name, n
MATCH (c:Concept @) CALL (*) { MATCH (c)-->(n) RETURN n UNION MATCH (c)<--(n) RETURN n } MATCH (n)-->(m) RETURN c.id, count(m)
MATCH (c:Concept @) CALL { WITH c MATCH (c)-->(n) RETURN n.id AS i UNION ALL RETURN 'none' AS i } RETURN i, count(c)
MATCH (c:Concept @) CALL { MATCH (c:Object @) RETURN count(c) AS n } RETURN n, count(c)
MATCH (c:Concept @) WHERE c.support < 0 CALL () { RETURN 1 AS n } RETURN count(n)
MATCH (c:Concept @) RETURN c.intent AS i, c.purity AS p UNION MATCH (c:Concept @) RETURN c.intent AS i, null AS p
MATCH (o:Object @) RETURN o.name AS n ORDER BY n DESC LIMIT 1 UNION ALL RETURN 1 AS n UNION ALL RETURN [0.5] AS n
MATCH (o:Object @) WHERE o.name = 'none' RETURN o.name AS n ORDER BY n LIMIT 1 UNION ALL MATCH (o:Object @) RETURN o.name AS n
// Operators
RETURN -2 ^ 2, 2 ^ 3 ^ 2, 2 ^ -1, 7 - 2 - 1, 7 / 2 * 2, 1 + 2 * 3 % 4, -(1 + 2), 1_000 + .5 + 0x10 + 0o7 + 1e2
RETURN NOT 1 = 2 AND true XOR true OR null, 1 < 2 < 2, 1 + 1 IN [2] = true, 1 + null IS NULL, 1 = '1', 1 < '2', true > false
RETURN 'it\'s' + "\"\\\t\n\u00e9", 'a' + 1 + 2, 1 + 2 + 'a', [1, 2, 3][-2..], [1, 2, 3][..-1], [[1], [2]] + [3], [1, 'a'][1]
RETURN CASE null WHEN null THEN 1 ELSE 0.5 END, reduce(s = 0.0, x IN [0.5, 1] | s + x) / 4, reduce(s = [], x IN ['a', 'b'] | x + s)
RETURN [f IN [[], [null], [1, null], [2, null], [2, 2, null], null] | [all(x IN f WHERE x > 1), any(x IN f WHERE x > 1), none(x IN f WHERE x > 1), single(x IN f WHERE x > 1), 2 IN f, null IN f, f = [1, null]]]
RETURN round(round(round(round(round(round(round(round(round(round(2.0 / 3, 9), 8), 7), 6), 5), 4), 3), 2), 1))
MATCH (c:Concept @) WHERE c.support <> 0 AND 14 / c.support > 2 RETURN count(*)
MATCH (c:Concept @) RETURN c.id, CASE WHEN c.support = 0 THEN 0 ELSE 1.0 * c.examples / c.support END
// kglite takes text such as ["x"] for the list's one item.
MATCH (o:Object @) RETURN o.class, o.class = '["x"]', o.class IN ['["x"]'], [o.class] <> ['["x"]'], CASE o.class WHEN '["x"]' THEN 1 END
MATCH (o:Object {lattice: $lattice, class: '["x"]'}) RETURN count(*)
UNWIND ['x', '["x"]', '[1, 2]'] AS t RETURN t, count(*), size(t), t <= 'x', t STARTS WITH 'x', count(DISTINCT t)
