/* Help for other programs to show, from the tables of commands and keys. */
#pragma once

void print_man_page(void);
void print_bash_completion(void);
