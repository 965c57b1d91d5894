/* Reads a key and then blocks from standard input, and writes the blocks encrypted by the cipher
 * that the argument names. */
#include <stdio.h>
#include <string.h>

#include "cipher/cipher.h"

int main(int argc, char **argv)
{
    enum cipher cipher = CIPHER_AES128;
    while (argc == 2 && cipher_names[cipher] && strcmp(cipher_names[cipher], argv[1]) != 0)
        cipher++;
    uint8_t key[MAX_KEY_BYTES];
    if (argc != 2 || !cipher_names[cipher] || !fread(key, cipher_key_bytes(cipher), 1, stdin))
        return 2;
    uint8_t block[MAX_BLOCK_BYTES];
    while (fread(block, cipher_block_bytes(cipher), 1, stdin)) {
        cipher_encrypt(cipher, key, block, block);
        fwrite(block, cipher_block_bytes(cipher), 1, stdout);
    }
    return 0;
}
