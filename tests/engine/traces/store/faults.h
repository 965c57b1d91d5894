/* A library that makes one call which changes a file go wrong: a write, ftruncate, fsync, rename or
 * unlink. Link it and call faults_arm, or preload it with TRACEMILL_FAULT set to "torn 17".
 * Syncs are counted and then skipped, since only a power cut could tell. With
 * TRACEMILL_RACING_CLOCK set, two seconds pass at each look at the clock. */
#pragma once

/* At that call, counted from 1, the fault is one of:
 *   kill   SIGKILL comes before it
 *   torn   a write gets half done, and then SIGKILL comes
 *   full   a write gets half done, and from then on all but unlink fail with ENOSPC */
void faults_arm(const char *fault, long call);
