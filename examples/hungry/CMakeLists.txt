cmake_minimum_required(VERSION 3.10)
project(hungry C CXX)
add_executable(app heavy1.cc heavy2.cc light1.cc light2.cc light3.cc main.cc)
