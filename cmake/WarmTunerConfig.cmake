include("${CMAKE_CURRENT_LIST_DIR}/WarmTuner.cmake")
