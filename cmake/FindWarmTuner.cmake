# Lets find_package(WarmTuner) work from CMAKE_MODULE_PATH, as include(WarmTuner) does.
include("${CMAKE_CURRENT_LIST_DIR}/WarmTuner.cmake")
set(WarmTuner_FOUND TRUE)
