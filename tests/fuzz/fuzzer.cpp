// fuzzer --entry=NAME [libFuzzer's flags and inputs]

#include <sys/time.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <random>
#include <string>

#include "entries.hpp"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace {

gputopo::fuzz::Entry chosen_entry = nullptr;

// libFuzzer's own limit is on the clock, which a busy machine passes for no fault of the input.
void abort_after_cpu_seconds(int seconds) {
  const itimerval timer{{}, {seconds, 0}};
  ::setitimer(ITIMER_PROF, &timer, nullptr);
}

struct Run {
  std::size_t start = 0;
  std::size_t length = 0;
};

// The bytes around a random place that are all in the set, or with `inside` false, all outside it.
Run random_run(const std::string& text, std::string_view set, bool inside,
               std::minstd_rand& random) {
  const auto belongs = [&](char byte) { return (set.find(byte) != set.npos) == inside; };
  std::size_t start = random() % text.size();
  while (start < text.size() && !belongs(text[start])) ++start;
  std::size_t end = start;
  while (start > 0 && belongs(text[start - 1])) --start;
  while (end < text.size() && belongs(text[end])) ++end;
  return {start, end - start};
}

// Changing bytes mostly breaks the syntax. These changes keep it, and so reach what lies behind.
void change_a_token(std::string& text, std::minstd_rand& random) {
  constexpr std::array edges{"0",
                             "-1",
                             "-0",
                             "0.5",
                             "255",
                             "256",
                             "1023",
                             "1025",
                             "65535",
                             "65536",
                             "1048576",
                             "2147483647",
                             "2147483648",
                             "-2147483648",
                             "4294967295",
                             "4611686018427387903",
                             "9223372036854775807",
                             "18446744073709551615",
                             "1e30",
                             "1.7e308",
                             "1e-30",
                             "5e-324",
                             "nan",
                             "inf",
                             "null",
                             ""};
  const auto number = [&] { return random_run(text, "0123456789.", true, random); };
  const auto word = [&] { return random_run(text, " \t\n\",:=<>[]{}", false, random); };
  const auto line = [&] { return random_run(text, "\n", false, random); };
  const auto text_of = [&](Run run) { return text.substr(run.start, run.length); };
  const auto put = [&](Run run, const std::string& piece) {
    text.replace(run.start, run.length, piece);
  };
  switch (random() % 6) {
    case 0:
    case 1: return put(number(), edges[random() % edges.size()]);
    case 2: return put(number(), std::to_string(random() % 20));
    case 3: return put(word(), text_of(word()));
    case 4: return put(line(), "");
    default: return put({line().start, 0}, text_of(line()) + "\n");
  }
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* count, char*** words) {
  constexpr std::string_view flag = "--entry=";
  const std::string_view first = *count > 1 ? (*words)[1] : "";
  chosen_entry =
      gputopo::fuzz::entry_named(first.starts_with(flag) ? first.substr(flag.size()) : "");
  std::signal(SIGPROF, [](int) { std::abort(); });
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  abort_after_cpu_seconds(10);
  chosen_entry({reinterpret_cast<const char*>(data), size});
  abort_after_cpu_seconds(0);
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  if (size == 0 || random() % 3 == 0) return LLVMFuzzerMutate(data, size, most);
  std::string text(reinterpret_cast<const char*>(data), size);
  change_a_token(text, random);
  return text.copy(reinterpret_cast<char*>(data), most);
}
