// Strings, sorting and JSON: work that bench.js does not do.
var total = 0;
for (var r = 0; r < 140; r++) {
  var counts = {}, words = [];
  for (var i = 0; i < 200; i++) words.push('w' + (i * i + r) % 61);
  words.sort().forEach(function (word) { counts[word] = (counts[word] || 0) + 1; });
  total += JSON.stringify(counts).length + words.join(' ').lastIndexOf('w3');
}
print(total);
