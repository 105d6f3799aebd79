// replay ENTRY FILE...: does all that the fuzzer could do with each file, under any compiler.

#include <fstream>
#include <iostream>
#include <iterator>

#include "entries.hpp"

int main(int count, char** words) try {
  const auto entry = gputopo::fuzz::entry_named(count > 1 ? words[1] : "");
  gputopo::fuzz::try_every_use();
  for (int i = 2; i < count; ++i) {
    std::ifstream file;
    file.exceptions(std::ios::failbit);
    file.open(words[i], std::ios::binary);
    std::cout << words[i] << '\n' << std::flush;
    entry(std::string(std::istreambuf_iterator<char>(file), {}));
  }
  return 0;
} catch (const std::exception& fault) {
  std::cerr << fault.what() << '\n';
  return 1;
}
