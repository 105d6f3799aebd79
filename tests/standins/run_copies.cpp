// run_copies cuda|hip: runs one test of a back end for each line of standard input, which is
// `FROM TO BYTES METHOD BOTH_WAYS` with -1 for the host, and prints
// `OUTCOME|SECONDS|PEER_ACCESS|DETAIL`.

#include <cstdio>
#include <iostream>

#include "measure/backend.hpp"

int main(int count, char** words) {
  using namespace gputopo;
  const bool hip = count > 1 && std::string(words[1]) == "hip";
  const auto backend = hip ? open_hip_backend() : open_cuda_backend();
  if (!backend) return 3;
  CopyTest test;
  while (std::cin >> test.from >> test.to >> test.bytes >> test.method >> test.both_ways) {
    const CopyResult result = backend->run(test);
    std::printf("%s|", std::string(name_of(result.outcome)).c_str());
    for (const double seconds : result.seconds) std::printf("%.9g ", seconds);
    std::printf("|%d|%s\n", result.peer_access ? *result.peer_access : -1, result.detail.c_str());
  }
}
