#pragma once

#include <stdexcept>

namespace gputopo {

/// Base of every error that the library raises on purpose. The message is one line for a user.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A file, name or argument is wrong. The command exits with status 2.
class InputError : public Error {
 public:
  using Error::Error;
};

/// The request is sound, but this machine cannot meet it. The command exits with status 3.
class Unavailable : public Error {
 public:
  using Error::Error;
};

}  // namespace gputopo
