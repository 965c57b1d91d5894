#pragma once

void print_version(void);
