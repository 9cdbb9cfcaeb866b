CREATE TABLE sales(id INTEGER PRIMARY KEY, shop INTEGER, item TEXT, cents INTEGER);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 60000)
INSERT INTO sales SELECT i, i * 7919 % 211, 'item ' || (i * 104729 % 5003), i * i % 9001 FROM n;
CREATE INDEX by_item ON sales(item, shop);
SELECT shop, count(*), sum(cents) FROM sales GROUP BY shop ORDER BY 3 DESC, 1 LIMIT 5;
SELECT count(*), sum(b.cents) FROM sales a JOIN sales b USING (item) WHERE a.id % 8 = 0;
UPDATE sales SET cents = cents + shop WHERE item LIKE '%7%';
DELETE FROM sales WHERE cents % 3 = 0;
SELECT count(DISTINCT item), max(cents) FROM sales;
