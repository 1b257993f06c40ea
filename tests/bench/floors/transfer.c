/* Moves the same bytes, by the same code, to and from the daemon and a peer that only copies them
 * between its socket and its memory. */
#include <err.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "floors.h"
#include "wire.h"

#define TARGET "/v1/buffers/transfer?format=raw"
#define VERSION_AND_HOST " HTTP/1.1\r\nHost: localhost\r\n"

enum { WORDS_PER_PAGE = 1024 };

struct peer {
    int fd;
    size_t rounds;
    struct message upload;
};

struct client {
    uint32_t *words;
    size_t bytes;
    struct message reply;
};

struct times {
    double upload, download;
};

/* Its pages are touched now, so that no timed copy pays for them. */
static struct message message_with_room(size_t bytes)
{
    struct message message = {.body = allocate(NULL, bytes + 1, 1), .capacity = bytes + 1};
    memset(message.body, 1, message.capacity);
    return message;
}

static void send_reply(int fd, const char *body, size_t size)
{
    char head[64];
    snprintf(head, sizeof head, "HTTP/1.1 200 OK\r\nContent-Length: %zu\r\n\r\n", size);
    wire_send(fd, head, strlen(head));
    wire_send(fd, body, size);
}

static void *run_peer(void *context)
{
    struct peer *peer = context;
    struct message request = {0};
    for (size_t round = 0; round < peer->rounds; round++) {
        wire_receive(peer->fd, &peer->upload);
        send_reply(peer->fd, "", 0);
        wire_receive(peer->fd, &request);
        send_reply(peer->fd, peer->upload.body, peer->upload.size);
    }
    free(request.body);
    return NULL;
}

static struct times round_trip(struct client *client, int fd)
{
    static const char get[] = "GET " TARGET VERSION_AND_HOST "\r\n";
    char put[256];
    snprintf(put, sizeof put,
             "PUT " TARGET "&dtype=u32&shape=%zu" VERSION_AND_HOST "Content-Length: %zu\r\n\r\n",
             client->bytes / sizeof *client->words, client->bytes);
    /* No page is the same twice, so one that is left over cannot pass for one that came back. */
    for (size_t i = 0; i < client->bytes / sizeof *client->words; i += WORDS_PER_PAGE)
        client->words[i]++;

    double start = seconds_now();
    wire_send(fd, put, strlen(put));
    wire_send(fd, client->words, client->bytes);
    wire_receive_success(fd, &client->reply);
    double uploaded = seconds_now();
    wire_send(fd, get, strlen(get));
    wire_receive_success(fd, &client->reply);
    double downloaded = seconds_now();

    if (client->reply.size != client->bytes ||
        memcmp(client->reply.body, client->words, client->bytes) != 0)
        errx(EXIT_FAILURE, "the bytes that came back are not those that were sent");
    return (struct times){uploaded - start, downloaded - uploaded};
}

void measure_transfer(const char *address, size_t bytes, size_t rounds)
{
    struct client client = {allocate(NULL, bytes, 1), bytes, message_with_room(bytes)};
    for (size_t i = 0; i < bytes / sizeof *client.words; i++)
        client.words[i] = (uint32_t)i * UINT32_C(2654435761);

    int daemon = wire_connect(address), ends[2];
    wire_pair(address, ends);
    struct peer peer = {ends[1], rounds, message_with_room(bytes)};
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_peer, &peer) != 0)
        errx(EXIT_FAILURE, "cannot start a thread");

    for (size_t round = 0; round < rounds; round++) {
        struct times row[2];
        row[0] = round_trip(&client, daemon);
        row[1] = round_trip(&client, ends[0]);
        write_rows(row, 1, sizeof row);
    }

    pthread_join(thread, NULL);
    close(ends[0]);
    close(ends[1]);
    close(daemon);
    free(peer.upload.body);
    free(client.reply.body);
    free(client.words);
}
