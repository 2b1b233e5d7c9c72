cmake_minimum_required(VERSION 3.20.6...3.22.6 FATAL_ERROR)

project(ShapeCorrespondence)

# The project has no public address yet. These follow scm_url in ShapeCorrespondence.json, and are
# written out because the Extensions Index reads them without running CMake.
set(EXTENSION_HOMEPAGE "https://example.invalid/SlicerShapeCorrespondence")
set(EXTENSION_CATEGORY "Shape Analysis")
set(EXTENSION_CONTRIBUTORS "The ShapeCorrespondence contributors")
set(EXTENSION_DESCRIPTION "Place landmarks on about five subjects. The rest are found, every contour or surface is put in dense correspondence, and the shape model shows where groups differ.")
set(EXTENSION_ICONURL "https://example.invalid/SlicerShapeCorrespondence/raw/main/docs/images/icon.png")
set(EXTENSION_SCREENSHOTURLS "https://example.invalid/SlicerShapeCorrespondence/raw/main/docs/images/surfaces-test.png")
set(EXTENSION_DEPENDS "NA")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

# The macro installs only what lies below the calling folder, so the library, and the manual that
# the modules' help links to, are listed from here.
file(GLOB_RECURSE library_files CONFIGURE_DEPENDS
  RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ShapeCorrespondenceLib/* docs/*)
list(FILTER library_files EXCLUDE REGEX "__pycache__")
set(library_scripts ${library_files})
list(FILTER library_scripts INCLUDE REGEX "\\.py$")
list(FILTER library_files EXCLUDE REGEX "\\.py$")
slicerMacroBuildScriptedModule(
  NAME ShapeCorrespondenceLib SCRIPTS ${library_scripts} RESOURCES ${library_files})

add_subdirectory(ShapeCorrespondence)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
