// Sherpa's random numbers, taken from a point.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <vector>

#include "ATOOLS/Math/Random.H"

// Where one of the numbers that Sherpa draws comes from: an axis, which may hold a choice's index, or else noise.
struct Source {
  int axis = -1, choices = 0;
};

struct Cube : ATOOLS::External_RNG {
  static inline std::vector<Source> sources;  // in the order drawn
  static inline std::vector<double> point;
  static inline size_t drawn = 0;
  static inline uint64_t state = 0;

  // The noise is seeded by every bit of the point: it differs between points, and is the same for the same one.
  static void go_to(const std::vector<double> &x) {
    point = x;
    drawn = state = 0;
    for (double coordinate : x) {
      uint64_t bits;
      std::memcpy(&bits, &coordinate, sizeof bits);
      state = mixed(state ^ bits);
    }
  }

  static double noise() { return ((mixed(state += 0x9e3779b97f4a7c15) >> 12) + 0.5) * 0x1p-52; }

  // SplitMix64's finaliser.
  static uint64_t mixed(uint64_t z) {
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
  }

  // The cube's faces are kept away from, since Sherpa gives NaN on them.
  double Get() override {
    const auto [axis, choices] = drawn < sources.size() ? sources[drawn] : Source{};
    ++drawn;
    if (axis < 0) return noise();
    return std::clamp(choices ? (point[axis] + 0.5) / choices : point[axis], 1e-8, 1 - 1e-8);
  }
};
