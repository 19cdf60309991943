// C++ for the corpus: <regex>, exceptions, virtual calls and a coroutine, in a small calculator.
#include <coroutine>
#include <exception>
#include <iostream>
#include <map>
#include <memory>
#include <optional>
#include <regex>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

template <class T> class Generator {
public:
  struct promise_type {
    std::optional<T> value;
    std::exception_ptr error;

    Generator get_return_object() { return Generator(Handle::from_promise(*this)); }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(T next) {
      value = std::move(next);
      return {};
    }
    void return_void() { value.reset(); }
    void unhandled_exception() { error = std::current_exception(); }
  };

  Generator(Generator &&other) noexcept : handle(std::exchange(other.handle, nullptr)) {}
  ~Generator() {
    if (handle)
      handle.destroy();
  }

  std::optional<T> next() {
    handle.resume();
    if (handle.promise().error)
      std::rethrow_exception(handle.promise().error);
    return handle.promise().value;
  }

private:
  using Handle = std::coroutine_handle<promise_type>;
  explicit Generator(Handle handle) : handle(handle) {}
  Handle handle;
};

Generator<std::string> tokens(std::string text) {
  static const std::regex token(R"(^\s*(\d+|[-+*/]))");
  std::smatch match;
  while (!text.empty()) {
    if (!std::regex_search(text, match, token))
      throw std::invalid_argument("no token at '" + text + "'");
    co_yield match[1].str();
    text = match.suffix().str();
  }
}

struct Operator {
  virtual ~Operator() = default;
  virtual long apply(long left, long right) const = 0;
};

struct Add : Operator {
  long apply(long left, long right) const override { return left + right; }
};

struct Divide : Operator {
  long apply(long left, long right) const override {
    if (right == 0)
      throw std::domain_error("division by zero");
    return left / right;
  }
};

long evaluate(const std::string &postfix) {
  std::map<std::string, std::unique_ptr<Operator>> operators;
  operators["+"] = std::make_unique<Add>();
  operators["/"] = std::make_unique<Divide>();

  std::vector<long> stack;
  auto stream = tokens(postfix);
  while (auto token = stream.next()) {
    if (auto found = operators.find(*token); found != operators.end()) {
      long &left = stack.at(stack.size() - 2);
      left = found->second->apply(left, stack.back());
      stack.pop_back();
    } else {
      stack.push_back(std::stol(*token));
    }
  }
  return stack.at(0);
}

int main() {
  for (const char *input : {"80 4 + 2 /", "1 0 /", "1 +", "2 x"}) {
    try {
      std::cout << evaluate(input) << '\n';
    } catch (const std::exception &error) {
      std::cout << error.what() << '\n';
    }
  }
}
