app: heavy1.o heavy2.o light1.o light2.o light3.o main.o
	$(CXX) $^ -o $@
