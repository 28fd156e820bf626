// One process of Sherpa's, or one group of them, as a function of a point.
#pragma once

#include <cmath>
#include <stdexcept>
#include <string>
#include <utility>

#include "ATOOLS/Org/Run_Parameter.H"
#include "PHASIC++/Channels/Multi_Channel.H"
#include "PHASIC++/Channels/Single_Channel.H"
#include "PHASIC++/Main/Color_Integrator.H"
#include "PHASIC++/Main/Phase_Space_Handler.H"
#include "PHASIC++/Main/Process_Integrator.H"
#include "colours.h"
#include "cube.h"

class Integrand {
 public:
  std::vector<int> choices;  // for each axis; 0 if it is continuous

  Integrand(PHASIC::Process_Base *process, bool learn_colour, const std::string &beam_channel)
      : process(process), space(&*process->Integrator()->PSHandler()) {
    process->SetLookUp(true);  // subprocesses that share a matrix element compute it once
    space->InitCuts();
    space->CreateIntegrators();
    space->InitIncoming();
    if (!beam_channel.empty()) keep(beam_channel);
    for (auto *channels : {space->BeamIntegrator(), space->ISRIntegrator(), space->FSRIntegrator()})
      if (channels) channels->Reset();
    collect(process);
    auto sources = colour_sources(learn_colour);
    for (bool matters : kinematic_draws(sources.size())) {
      sources.push_back({matters ? int(choices.size()) : -1});
      if (matters) choices.push_back(0);
    }
    Cube::sources = sources;
  }

  size_t legs() const { return process->Flavours().size(); }

  // Sherpa's own adaptation of its channel weights and grids, until it is complete or has made PSI_NMAX calls.
  void optimise() {
    const auto sources = std::exchange(Cube::sources, {});
    space->Integrate();
    Cube::sources = sources;
  }

  // Fills a row of the protocol's, which starts as zeros.
  void evaluate(const std::vector<double> &x, double *row) {
    *row = weight(x);
    for (int count : choices) *row /= std::max(count, 1);  // Sherpa averages over colours, and krigflow sums
    if (*row == 0 || !std::isfinite(*row)) return;
    auto *part = pick();
    auto colours = (part->IsMapped() ? part->MapProc() : part)->Integrator()->ColorIntegrator();
    const auto tagged = tags(colours->I(), colours->J());
    *++row = std::sqrt(part->ScaleSetter(1)->Scale(ATOOLS::stp::fac));
    for (size_t leg = 0; leg < legs(); ++leg) {
      *++row = long(part->Flavours()[leg]);
      for (int tag : tagged[leg]) *++row = tag;
      for (int mu = 0; mu < 4; ++mu) *++row = part->Integrator()->Momenta()[leg][mu];
    }
  }

 private:
  PHASIC::Process_Base *process;
  PHASIC::Phase_Space_Handler *space;
  std::vector<PHASIC::Process_Base *> parts;  // the subprocesses

  void collect(PHASIC::Process_Base *group) {
    if (!group->IsGroup()) return parts.push_back(group);
    for (size_t i = 0; i < group->Size(); ++i) collect((*group)[i]);
  }

  // Each of these channels maps all of the partons' momentum fractions, so one is enough.
  void keep(const std::string &name) {
    if (!space->ISRIntegrator()) throw std::runtime_error("The beams have no partons. Leave out --beam-channel.");
    auto &channels = space->ISRIntegrator()->Channels();
    std::string names;
    for (auto *channel : channels) {
      if (channel->Name() == name) return channels.assign(1, channel);
      names += " " + channel->Name();
    }
    throw std::runtime_error(name + ": no such beam channel. Choose from:" + names);
  }

  double weight(const std::vector<double> &x) {
    Cube::go_to(x);
    return space->Differential(process->Integrator()) * ATOOLS::rpa->Picobarn();
  }

  // A subprocess, in proportion to its share of the last weight.
  PHASIC::Process_Base *pick() const {
    PHASIC::Process_Base *picked = parts.front();
    double sum = 0;
    for (auto *part : parts) {
      const double share = std::abs(part->Last());
      if (share > 0 && Cube::noise() * (sum += share) < share) picked = part;
    }
    return picked;
  }

  // Colours are drawn first, for each subprocess in turn. Each line takes two numbers: one picks its end among those
  // still free, and one its colour. The subprocesses share axes, which leaves each one's average as it is.
  std::vector<Source> colour_sources(bool learn) {
    std::vector<Source> sources;
    for (auto *part : parts) {
      if (part->Integrator()->ColorIntegrator() == nullptr)
        throw std::runtime_error("The process is not Comix's. Set ME_SIGNAL_GENERATOR Comix in the card.");
      Cube::drawn = 0;
      part->GeneratePoint();
      for (int free = Cube::drawn / 2; free > 0; --free) {
        sources.push_back(learn && free > 1 ? Source{2 * free - 3, free} : Source{});
        sources.push_back(learn ? Source{2 * free - 2, 3} : Source{});
      }
    }
    for (const auto [axis, count] : sources) {
      if (axis >= int(choices.size())) choices.resize(axis + 1);
      if (axis >= 0) choices[axis] = count;
    }
    return sources;
  }

  // For each number drawn after the colours, whether it changes the weight at any of 300 fixed points. The others are
  // left to noise, not fixed, so one that matters only rarely costs efficiency and brings no bias.
  std::vector<bool> kinematic_draws(size_t colours) {
    std::vector<bool> matters;
    std::vector<double> x(colours + 16 * legs());  // more than Sherpa draws
    for (size_t axis = 0; axis < x.size(); ++axis) Cube::sources.push_back({int(axis)});
    for (int tries = 0, points = 0; points < 300 && tries < 100000; ++tries) {
      std::generate(x.begin(), x.end(), Cube::noise);
      const double here = weight(x);
      if (here == 0 || !std::isfinite(here)) continue;
      ++points;
      matters.resize(std::max(matters.size(), std::min(Cube::drawn, x.size()) - colours));
      for (size_t draw = 0; draw < matters.size(); ++draw) {
        auto moved = x;
        moved[colours + draw] = Cube::noise();
        matters[draw] = matters[draw] || std::abs(weight(moved) / here - 1) > 1e-3;
      }
    }
    if (matters.empty()) throw std::runtime_error("No point passes the cuts. Loosen the card's selectors.");
    return matters;
  }
};
