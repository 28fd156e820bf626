// Serves the process in a Sherpa 2.2 card as a krigflow integrand. README.md has the options.
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <iostream>
#include <string>

#include "SHERPA/Initialization/Initialization_Handler.H"
#include "SHERPA/Main/Sherpa.H"
#include "SHERPA/PerturbativePhysics/Matrix_Element_Handler.H"
#include "integrand.h"

namespace fs = std::filesystem;
using namespace ATOOLS;

DECLARE_GETTER(Cube, "Cube", External_RNG, RNG_Key);
External_RNG *ATOOLS::Getter<External_RNG, RNG_Key, Cube>::operator()(const RNG_Key &) const { return new Cube; }
void ATOOLS::Getter<External_RNG, RNG_Key, Cube>::PrintInfo(std::ostream &out, size_t) const { out << "a point"; }

// Sherpa writes to its home and its working directory as it starts. With its own, many bridges can run at once.
struct Scratch {
  std::string path = fs::temp_directory_path() / "sherpa-XXXXXX";

  explicit Scratch(const fs::path &card) {
    if (!mkdtemp(path.data())) throw std::runtime_error(path + ": cannot be made. Set TMPDIR to a writable folder.");
    fs::copy_file(card, path + "/Run.dat");
    fs::current_path(path);
    setenv("HOME", path.c_str(), 1);
  }
  ~Scratch() { fs::remove_all(path); }
};

Integrand start(const std::vector<std::string> &arguments) {
  if (arguments.empty() || !fs::is_regular_file(arguments[0]))
    throw std::runtime_error("No card. Usage: bridge CARD [OPTION ...] [SETTING=VALUE ...]");
  std::vector<std::string> settings{"Sherpa", "EXTERNAL_RNG=Cube", "INIT_ONLY=2", "PRETTY_PRINT=Off"};
  bool learn_colour = false;
  long calls = 0;
  std::string beam_channel;
  for (auto word = arguments.begin() + 1; word != arguments.end(); ++word) {
    if (*word == "--learn-colour") learn_colour = true;
    else if (word->rfind("--optimise=", 0) == 0) calls = std::stod(word->substr(11));
    else if (word->rfind("--beam-channel=", 0) == 0) beam_channel = word->substr(15);
    else if (word->rfind("-", 0) == 0) throw std::runtime_error(*word + ": no such option. See README.md.");
    else settings.push_back(*word);
  }
  if (calls) settings.insert(settings.end(), {"PSI_NMAX=" + std::to_string(calls), "ERROR=0.5"});
  std::vector<char *> words;
  for (auto &setting : settings) words.push_back(setting.data());

  Scratch scratch(arguments[0]);
  auto *sherpa = new SHERPA::Sherpa;  // never deleted: its destructor writes files
  sherpa->InitializeTheRun(words.size(), words.data());
  for (int number : {SIGINT, SIGTERM, SIGSEGV, SIGABRT, SIGFPE}) std::signal(number, SIG_DFL);
  const auto &processes = sherpa->GetInitHandler()->GetMatrixElementHandler()->AllProcesses();
  const auto as_large = [&](auto *process) { return process->NOut() >= processes.back()->NOut(); };
  if (std::count_if(processes.begin(), processes.end(), as_large) != 1)  // 93{N} lists fewer jets before N
    throw std::runtime_error("The card must have one Process block. Give each its own card.");
  Integrand integrand(processes.back(), learn_colour, beam_channel);
  if (calls) integrand.optimise();
  return integrand;
}

void serve(Integrand integrand, FILE *replies) {
  const int64_t greeting[] = {1, int64_t(integrand.choices.size()), int64_t(integrand.legs())};
  std::fputs("krigflow", replies);
  std::fwrite(greeting, 8, 3, replies);
  std::fflush(replies);
  std::vector<double> x(integrand.choices.size()), row;
  for (int64_t points; std::fread(&points, 8, 1, stdin);) {
    while (points-- && std::fread(x.data(), 8, x.size(), stdin) == x.size()) {
      row.assign(2 + 7 * integrand.legs(), 0);
      integrand.evaluate(x, row.data());
      std::fwrite(row.data(), 8, row.size(), replies);
    }
    std::fputs("krigflow", replies);
    std::fflush(replies);
  }
}

int main(int count, char **words) {
  FILE *replies = fdopen(dup(1), "wb");
  dup2(2, 1);
  std::setvbuf(replies, nullptr, _IOFBF, 1 << 16);
  try {
    serve(start({words + 1, words + count}), replies);
    std::_Exit(0);
  } catch (const ATOOLS::Exception &error) {
    std::cerr << error << std::endl;
  } catch (const std::exception &error) {
    std::cerr << error.what() << std::endl;
  }
  std::_Exit(1);
}
