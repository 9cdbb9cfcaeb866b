-- Inserts, indexing, joins, grouping, sorting, pattern matching, updates and deletes.
CREATE TABLE users(id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE orders(id INTEGER PRIMARY KEY, user INTEGER, cents INTEGER, note TEXT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000)
  INSERT INTO users SELECT i, 'user' || (i * 7919 % 10007) FROM n;
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 25000)
  INSERT INTO orders SELECT i, i * 31 % 1000 + 1, i * 7717 % 9000, printf('%x-%d', i * 40503, i % 97) FROM n;
CREATE INDEX by_user ON orders(user);
CREATE INDEX by_note ON orders(note);
SELECT name, count(*), sum(cents) FROM users JOIN orders ON user = users.id
  GROUP BY name ORDER BY 3 DESC, 1 LIMIT 5;
SELECT count(*), avg(cents) FROM orders WHERE note LIKE '%a%-1%';
UPDATE orders SET cents = cents + 1, note = upper(note) WHERE id % 4 = 0;
DELETE FROM orders WHERE cents % 5 = 0;
SELECT count(DISTINCT cents), max(note), total(length(note)) FROM orders;
