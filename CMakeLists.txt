cmake_minimum_required(VERSION 3.21)
project(fg3d)

option(FG3D_MESSAGES_ONLY "Build only the messages, for Python packages that pip installed" OFF)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)

if(FG3D_MESSAGES_ONLY)
  # Wheels have no rclcpp, and the C++ type support is most of the build's time.
  list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces EXCLUDE REGEX "_cpp:")
endif()

file(GLOB interfaces RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces}
  DEPENDENCIES builtin_interfaces geometry_msgs std_msgs)

# ROS wheels name include folders of the machine that built them, which CMake refuses.
get_directory_property(imported IMPORTED_TARGETS)
list(FILTER imported INCLUDE REGEX "__rosidl_generator_py$")
foreach(target IN LISTS imported)
  get_target_property(folders ${target} INTERFACE_INCLUDE_DIRECTORIES)
  if(folders)
    list(FILTER folders EXCLUDE REGEX "^/opt/python/")
    set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${folders}")
  endif()
endforeach()

if(NOT FG3D_MESSAGES_ONLY)
  find_package(ament_cmake_python REQUIRED)
  foreach(package fg_core fg_planar fg_volumetric fg_tracking fg_tools fg_view fg_setup fg_ros fg_cli)
    install(DIRECTORY ${package} DESTINATION "${PYTHON_INSTALL_DIR}" PATTERN __pycache__ EXCLUDE)
  endforeach()
  install(DIRECTORY config msg srv DESTINATION "${PYTHON_INSTALL_DIR}/fg_core/_share")
  install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)
  install(PROGRAMS scripts/fg3d DESTINATION bin)
  install(PROGRAMS scripts/fg3d DESTINATION lib/${PROJECT_NAME})
  # fg_ros/nodes/camera.py becomes the executable camera_node, and so on.
  file(GLOB nodes CONFIGURE_DEPENDS fg_ros/nodes/[a-z]*.py)
  foreach(node IN LISTS nodes)
    get_filename_component(role "${node}" NAME_WE)
    install(PROGRAMS scripts/node DESTINATION lib/${PROJECT_NAME} RENAME ${role}_node)
  endforeach()
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
