#include "cli/version.h"

int main(void)
{
    print_version();
    return 0;
}
