// exercise-files SEED STEPS   makes random calls in the current directory, printing each result
// exercise-files              prints the tree that is there
//
// Two file systems behave alike if a seed prints the same in an empty directory of each.
#include <cstdio>

#include "tests/e2e/exerciser/program/exerciser.h"
#include "tests/e2e/exerciser/program/observations.h"

int main(int argc, char** argv) {
  using namespace safehouse;
  if (argc != 3) {
    exerciser::PrintTree(".");
    return 0;
  }
  umask(022);
  exerciser::Exerciser exerciser(ParseInteger(argv[1]).value());
  const int64_t steps = ParseInteger(argv[2]).value();
  for (int64_t step = 0; step < steps; ++step) std::puts(exerciser.Step().c_str());
}
