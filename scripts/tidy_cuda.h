// For clang-tidy alone: two of nvcc's loads and stores that clang does not declare.
#pragma once

template <class T>
__attribute__((device)) T __ldca(const T* from);
template <class T>
__attribute__((device)) void __stcg(T* to, T value);
