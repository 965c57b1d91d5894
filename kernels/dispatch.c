#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "kernels.h"
#include "variants.h"

static struct kernels tables[ISA_COUNT];
static const char *obstacles[ISA_COUNT];
static pthread_once_t tables_filled = PTHREAD_ONCE_INIT;

const char *isa_name(enum isa isa)
{
    static const char *const names[ISA_COUNT] = {"scalar", "avx2", "avx512"};
    return names[isa];
}

static void find_obstacles(void)
{
#ifdef HAVE_X86_KERNELS
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("pclmul"))
        obstacles[ISA_AVX2] = obstacles[ISA_AVX512] = "this processor lacks AVX2";
    else if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512bw") ||
             !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl"))
        obstacles[ISA_AVX512] = "this processor lacks AVX-512 (F, BW, DQ and VL)";
#else
    obstacles[ISA_AVX2] = obstacles[ISA_AVX512] = "this build has no x86 kernels";
#endif
    /* Lets one machine act as a lesser one. */
    const char *ceiling = getenv("TRACEMILL_MAX_ISA");
    bool above = false;
    for (enum isa isa = ISA_SCALAR; ceiling && isa < ISA_COUNT; isa++) {
        if (above && !obstacles[isa])
            obstacles[isa] = "TRACEMILL_MAX_ISA rules it out";
        above |= strcmp(ceiling, isa_name(isa)) == 0;
    }
}

static void fill_tables(void)
{
    find_obstacles();
    install_scalar_kernels(&tables[ISA_SCALAR]);
#ifdef HAVE_X86_KERNELS
    if (!obstacles[ISA_AVX2]) {
        tables[ISA_AVX2] = tables[ISA_SCALAR];
        install_avx2_kernels(&tables[ISA_AVX2]);
        if (__builtin_cpu_supports("aes"))
            install_avx2_aes(&tables[ISA_AVX2]);
    }
    if (!obstacles[ISA_AVX512]) {
        tables[ISA_AVX512] = tables[ISA_AVX2];
        install_avx512_kernels(&tables[ISA_AVX512]);
    }
#endif
}

const char *isa_obstacle(enum isa isa)
{
    pthread_once(&tables_filled, fill_tables);
    return obstacles[isa];
}

const struct kernels *kernels_for(enum isa isa)
{
    return isa_obstacle(isa) ? NULL : &tables[isa];
}

const struct kernels *kernels_best(void)
{
    enum isa isa = ISA_COUNT - 1;
    while (isa > ISA_SCALAR && isa_obstacle(isa))
        isa--;
    return kernels_for(isa);
}
