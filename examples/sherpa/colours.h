// Les Houches colour tags, from the colours that Comix has sampled.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "cube.h"

// Comix counts every leg as outgoing, and gives it a colour and an anticolour from 1 to 3, or 0 for none. Each colour
// is joined to an anticolour, with as many equal pairs as can be had without a ring of gluons cut off from the other
// partons. Ties are broken at random.
inline std::vector<std::array<int, 2>> tags(const std::vector<int> &colour, const std::vector<int> &anticolour) {
  std::vector<int> starts, ends, best, next(colour.size(), -1);
  for (size_t leg = 0; leg < colour.size(); ++leg) {
    if (colour[leg]) starts.push_back(leg);
    if (anticolour[leg]) ends.push_back(leg);
  }
  const size_t lines = starts.size(), longest = starts == ends ? lines - 1 : lines;  // gluons alone make one ring
  double highest = -1e9;
  do {
    double score = Cube::noise();
    for (size_t line = 0; line < lines; ++line) next[starts[line]] = ends[line];
    for (int start : starts) {
      score += colour[start] == anticolour[next[start]];
      int leg = start;
      for (size_t step = 0; step < longest && leg >= 0; ++step)
        if ((leg = next[leg]) == start) score -= 100;
    }
    if (score > highest) highest = score, best = ends;
  } while (std::next_permutation(ends.begin(), ends.end()));

  std::vector<std::array<int, 2>> found(colour.size());
  for (size_t line = 0; line < lines; ++line) found[starts[line]][0] = found[best[line]][1] = 501 + line;
  for (int leg : {0, 1}) std::swap(found[leg][0], found[leg][1]);
  return found;
}
