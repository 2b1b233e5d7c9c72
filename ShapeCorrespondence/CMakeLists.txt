file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py)
file(GLOB_RECURSE resources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} Resources/*)
slicerMacroBuildScriptedModule(NAME ShapeCorrespondence SCRIPTS ${scripts} RESOURCES ${resources})

if(BUILD_TESTING)
  foreach(module LandmarkTraining ContourCorrespondence SurfaceCorrespondence ShapeModelExplorer)
    slicer_add_python_unittest(SCRIPT ${module}.py)
  endforeach()
endif()
