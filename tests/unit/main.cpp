#include <gtest/gtest.h>

#include "support.hpp"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  lantern::test_world();
  return RUN_ALL_TESTS();
}
