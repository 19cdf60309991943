-- A shop's database: bulk loads, indexes, joins, windows, triggers, JSON and the edges of arithmetic.
PRAGMA foreign_keys = ON;
CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT UNIQUE COLLATE NOCASE, city TEXT, joined TEXT);
CREATE TABLE item(code TEXT PRIMARY KEY, price REAL CHECK (price > 0), facts TEXT) WITHOUT ROWID;
CREATE TABLE sale(
  id INTEGER PRIMARY KEY, customer INTEGER REFERENCES customer ON DELETE CASCADE, item TEXT,
  amount INTEGER, serial INTEGER, note BLOB, bulk GENERATED ALWAYS AS (amount > 15));
CREATE TABLE audit(sale, delta);
CREATE TRIGGER audited AFTER UPDATE OF amount ON sale BEGIN
  INSERT INTO audit VALUES (new.id, new.amount - old.amount);
END;

CREATE TABLE noise AS
  WITH RECURSIVE step(i, r) AS (
    VALUES (1, 42) UNION ALL SELECT i + 1, r * 48271 % 2147483647 FROM step WHERE i < 60000)
  SELECT * FROM step;
BEGIN;
INSERT INTO customer SELECT i, printf('%c%x-%05d', char(65 + r % 26), r, i), 'city ' || (r % 37),
  datetime(1000000000 + r / 3, 'unixepoch') FROM noise WHERE i <= 3000;
INSERT INTO item SELECT 'item' || i, 0.25 + r % 10000 / 16.0,
  json_object('weight', r % 90, 'tags', json_array(r % 5, 'é' || r % 7, NULL)) FROM noise WHERE i <= 500;
-- Serials take every integer width of the record format, and some notes need overflow pages.
INSERT INTO sale SELECT i, 1 + r % 3000, 'item' || (1 + r / 7 % 500), 1 + r / 11 % 20,
  ((r - 1073741824) << 32 | r) >> (i % 64), iif(i % 500, NULL, zeroblob(r % 20000)) FROM noise;
COMMIT;
CREATE INDEX sale_by_customer ON sale(customer, amount DESC);
CREATE INDEX sale_by_serial ON sale(serial) WHERE serial < 0;
CREATE INDEX customer_by_year ON customer(substr(joined, 1, 4));
ANALYZE;

SELECT city, count(*), round(sum(amount * price), 2), avg(amount), min(serial), max(serial)
  FROM sale JOIN customer ON customer.id = customer JOIN item ON code = item GROUP BY city ORDER BY 3 DESC;
SELECT name, count(sale.id) FROM customer LEFT JOIN sale ON customer = customer.id AND bulk
  GROUP BY name HAVING count(sale.id) NOT BETWEEN 1 AND 11 ORDER BY name;
SELECT * FROM (SELECT id, rank() OVER w, lag(amount, 2) OVER w, ntile(7) OVER w,
    sum(amount) OVER (w ROWS BETWEEN 3 PRECEDING AND 1 FOLLOWING) FROM sale
  WINDOW w AS (PARTITION BY item ORDER BY serial, id)) WHERE id % 997 = 0;
SELECT substr(joined, 1, 4) AS year, count(*), max(strftime('%j %W %H:%M', joined, '+45 days', 'weekday 2')),
  min(julianday(joined)) FROM customer GROUP BY year;
SELECT value, count(*), sum(facts ->> 'weight') FROM item, json_each(facts, '$.tags') GROUP BY 1;
SELECT json(jsonb_set(facts, '$.tags[#]', price)), json_patch(facts, '{"weight":null}') FROM item LIMIT 20;
SELECT group_concat(upper(replace(name, '-', '→')), ',' ORDER BY id) FROM customer
  WHERE name LIKE '%a_b%' OR name GLOB '[A-C]*77';
SELECT count(*) FROM (SELECT customer FROM sale WHERE amount = 3 INTERSECT
  SELECT customer FROM sale WHERE amount = 4 EXCEPT SELECT id FROM customer WHERE city > 'city 5');
SELECT count(DISTINCT serial), total(serial), sum(length(note)) FROM sale WHERE serial < 0 OR note NOTNULL;
SELECT count(*) FROM sale s WHERE amount > (SELECT avg(amount) FROM sale WHERE customer = s.customer) AND id < 9000;
EXPLAIN QUERY PLAN SELECT * FROM sale JOIN customer ON customer.id = customer WHERE name = 'x' ORDER BY amount;
EXPLAIN SELECT item, max(amount) FROM sale WHERE customer IN (1, 2, 3) GROUP BY item;

CREATE TABLE edge(v);
INSERT INTO edge VALUES (0), (1), (-1), (63), (64), (-128), (2147483647), (-2147483648), (4294967296),
  (9223372036854775807), (-9223372036854775808), (0.1), (-1e308), (5e-324), ('12abc'), (x'31'), (NULL);
SELECT a.v + b.v, a.v - b.v, a.v * b.v, a.v / b.v, a.v % b.v, a.v << b.v, a.v >> b.v, a.v & ~b.v, a.v < b.v
  FROM edge a, edge b;
SELECT quote(v), hex(v), typeof(v), CAST(v AS INTEGER), round(v, 3), printf('%,d %08x %o %.17g %e', v, v, v, v, v) FROM edge;
SELECT abs(-9223372036854775808); -- fails
INSERT INTO item VALUES ('free', 0, NULL); -- fails
INSERT INTO sale(customer) VALUES (-1); -- fails
SELECT FROM sale; -- fails

SAVEPOINT undone;
DELETE FROM sale WHERE id % 2;
ROLLBACK TO undone;
RELEASE undone;
UPDATE sale SET amount = amount * 3 % 17 WHERE id % 5 = 0;
DELETE FROM customer WHERE id % 4 = 1;
INSERT INTO item VALUES ('item7', 2, NULL) ON CONFLICT DO UPDATE SET price = price * excluded.price RETURNING *;
ALTER TABLE sale RENAME COLUMN amount TO quantity;
VACUUM;
SELECT count(*), sum(quantity), (SELECT sum(delta) FROM audit) FROM sale;
SELECT sql FROM sqlite_schema ORDER BY name;
SELECT * FROM sqlite_stat1 ORDER BY 1, 2;
PRAGMA page_count;
PRAGMA integrity_check;
