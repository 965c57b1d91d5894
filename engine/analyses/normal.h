#pragma once

/* The z that the magnitude of a standard normal variable passes with this chance. */
double normal_threshold(double chance);
