/* Runs a command, then prints its seconds and peak resident bytes on a last line. A child's peak
 * starts from its parent's, so the parent has to be this small program rather than Python. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("Usage: measure COMMAND...\n", stderr);
        return 2;
    }
    double start = clock_seconds();
    pid_t child = fork();
    if (child == 0) {
        execvp(argv[1], argv + 1);
        perror(argv[1]);
        _exit(127);
    }
    int status = 0;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) < 0) {
        perror("measure");
        return 1;
    }
    printf("\n%.6f %ld\n", clock_seconds() - start, usage.ru_maxrss * 1024);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
