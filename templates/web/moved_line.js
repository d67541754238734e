// Returns the number that a line of an earlier text has in the present one.
export function movedLine(earlierText, presentText, line) {
  const earlier = earlierText.split("\n");
  const present = presentText.split("\n");
  const shortest = Math.min(earlier.length, present.length);
  let start = 0;
  while (start < shortest && earlier[start] === present[start]) start++;
  if (line <= start) return line;
  let end = 0;
  while (start + end < shortest && earlier.at(-1 - end) === present.at(-1 - end)) end++;
  if (line > earlier.length - end) return line + present.length - earlier.length;

  // It is in the part that has changed. Take the nearest line like it, or else its old place.
  const last = Math.max(start + 1, present.length - end);
  const alike = [];
  for (let number = start + 1; number <= last; number++) {
    if (present[number - 1]?.trim() === earlier[line - 1].trim()) alike.push(number);
  }
  alike.sort((one, other) => Math.abs(one - line) - Math.abs(other - line));
  return alike[0] ?? Math.min(line, last);
}
