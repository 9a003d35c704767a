// Reads the JSON files in which the Python tests describe a machine to the test NVML and the simulated CUDA.
#pragma once

#include <rapidjson/document.h>
#include <rapidjson/istreamwrapper.h>

#include <deque>
#include <fstream>
#include <mutex>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace gpuvet {

/// A view of one value in such a file. A member or an item that is absent reads as null.
class Scenario {
 public:
  Scenario() = default;

  /// What was read stays in memory until the process ends, because device handles point into it.
  static Scenario read(const std::string& path) {
    static std::mutex mutex;
    static auto* const documents = new std::deque<rapidjson::Document>();
    const std::scoped_lock lock(mutex);
    std::ifstream file(path);
    rapidjson::IStreamWrapper stream(file);
    auto& document = documents->emplace_back();
    if (document.ParseStream(stream).HasParseError()) throw std::runtime_error(path + " is not JSON");
    return Scenario(&document);
  }

  /// For use as a handle. at_address() is the inverse.
  void* address() const { return const_cast<rapidjson::Value*>(json_); }
  static Scenario at_address(const void* address) { return Scenario(static_cast<const rapidjson::Value*>(address)); }

  bool is_null() const { return json_ == nullptr || json_->IsNull(); }
  bool is_array() const { return !is_null() && json_->IsArray(); }
  bool contains(const std::string& name) const {
    return !is_null() && json_->IsObject() && json_->HasMember(name.c_str());
  }
  std::size_t size() const { return is_array() ? json_->Size() : 0; }

  Scenario operator[](const std::string& name) const {
    return contains(name) ? Scenario(&(*json_)[name.c_str()]) : Scenario();
  }
  Scenario operator[](std::size_t index) const {
    return index < size() ? Scenario(json_->Begin() + index) : Scenario();
  }

  /// Text, a number, a bool or an enum. Throws for a value of another kind.
  template <class T>
  T get() const {
    if (is_null()) throw std::runtime_error("the scenario lacks a value");
    if constexpr (std::is_same_v<T, std::string>) {
      if (json_->IsString()) return {json_->GetString(), json_->GetStringLength()};
    } else {
      if (json_->IsBool()) return static_cast<T>(json_->GetBool());
      if (json_->IsUint64()) return static_cast<T>(json_->GetUint64());
      if (json_->IsInt64()) return static_cast<T>(json_->GetInt64());
      if (json_->IsNumber()) return static_cast<T>(json_->GetDouble());
    }
    throw std::runtime_error("the scenario has a value of the wrong kind");
  }

  template <class T>
  T value(const std::string& name, const T& fallback) const {
    return (*this)[name].is_null() ? fallback : (*this)[name].template get<T>();
  }
  std::string value(const std::string& name, const char* fallback) const { return value(name, std::string(fallback)); }

  bool operator==(const std::string& text) const {
    return !is_null() && json_->IsString() && get<std::string>() == text;
  }
  bool operator==(std::size_t number) const { return !is_null() && json_->IsUint64() && json_->GetUint64() == number; }

  /// Goes through the items of a list.
  struct Iterator {
    const rapidjson::Value* item = nullptr;
    Scenario operator*() const { return Scenario(item); }
    void operator++() { ++item; }
    bool operator==(const Iterator&) const = default;
  };
  Iterator begin() const { return {is_array() ? json_->Begin() : nullptr}; }
  Iterator end() const { return {is_array() ? json_->End() : nullptr}; }

 private:
  explicit Scenario(const rapidjson::Value* json) : json_(json) {}

  const rapidjson::Value* json_ = nullptr;
};

}  // namespace gpuvet
