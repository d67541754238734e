// Finds the regions in which a student writes, as grader/submission/regions_and_definitions.py does.
const MARKER = /^[\s#*=_\/~'"＊＃-]*#[\s#*=_\/~'"＊＃-]*(begin|end)[\s#*=_\/~'"＊＃-]*$/i;

// Returns the first and the last line of each region, counted from 1.
export function regionsOf(text) {
  const regions = [];
  let first = 0;
  text.split("\n").forEach((line, index) => {
    const word = line.length < 200 && MARKER.exec(line)?.[1].toLowerCase();
    if (word === "end" && first) regions.push([first, index + 1]);
    if (word) first = word === "begin" ? index + 1 : 0;
  });
  return regions;
}

export function firstLineToWrite(text) {
  return (regionsOf(text)[0]?.[0] ?? 0) + 1;
}
