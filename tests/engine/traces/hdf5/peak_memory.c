/* Runs a command, then prints its peak resident bytes on a last line. A child's peak starts from
 * its parent's, so the parent has to be this small program rather than Python. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    const pid_t child = argc > 1 ? fork() : -1;
    if (child == 0) {
        execv(argv[1], argv + 1);
        _exit(127);
    }
    int status = 0;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) < 0)
        return 1;
    printf("\n%ld\n", usage.ru_maxrss * 1024);
    return status != 0;
}
