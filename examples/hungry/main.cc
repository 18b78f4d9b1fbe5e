#include <cstdio>

long total;

int main()
{
    std::printf("All parts are here: %ld leaves.\n", total);
}
