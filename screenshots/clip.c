#include "screenshots/clip.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/process.h"
#include "base/text.h"
#include "screenshots/protocol.h"

#define FRAME_FOLDER SHOT_FOLDER "/frames"
#define FRAME_PATH FRAME_FOLDER "/%d.png"
#define FRAME_RATE 15

enum { MAX_FRAMES = SHOT_MAX_CLIP_S * FRAME_RATE, FIRST_FRAME_S = 30, LOG_BYTES = 600 };
static const double LEAD_IN_S = 0.5, LEAD_OUT_S = 0.8;

struct Clip {
    DevTools *devtools;
    char *session;
    int width, height;
    int64_t started_us; /* 0 until the first frame */
    GArray *moves;      /* of PointerMove */
};

static char *find_encoder(GError **error)
{
    return g_find_program_in_path("ffmpeg")
               ?: or_null(fail(error, ERROR_TOOL_MISSING,
                               "the workspace has no ffmpeg, which makes recordings" NEXT_STEP
                               "The operator can add it by running `thimble sandbox install` again."));
}

bool clip_check_encoder(GError **error)
{
    g_autofree char *program = find_encoder(error);
    return program != NULL;
}

static double elapsed_s(const Clip *clip)
{
    return (double)(g_get_monotonic_time() - clip->started_us) / G_USEC_PER_SEC;
}

/* Chromium sends a frame only when the page has changed. Each is stored under the number of the clip's next frame. */
static bool on_event(void *data, const char *session, const char *method, json_t *params, GError **error)
{
    Clip *clip = data;
    if (!g_str_equal(method, "Page.screencastFrame") || g_strcmp0(session, clip->session) != 0)
        return true;
    if (!clip->started_us)
        clip->started_us = g_get_monotonic_time();
    int number = (int)(elapsed_s(clip) * FRAME_RATE);
    if (number >= MAX_FRAMES)
        return true;
    devtools_post(clip->devtools, session, "Page.screencastFrameAck",
                  json_pack("{sO?}", "sessionId", json_object_get(params, "sessionId")));
    size_t size = 0;
    g_autofree uint8_t *png = g_base64_decode(json_get_text(params, "data", ""), &size);
    g_autofree char *path = g_strdup_printf(FRAME_PATH, number);
    return g_file_set_contents_full(path, (const char *)png, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, error);
}

static void stop_watching(Clip *clip)
{
    if (clip->session)
        devtools_post(clip->devtools, clip->session, "Page.stopScreencast", NULL);
    g_clear_pointer(&clip->session, g_free);
}

void clip_watch(Clip *clip, const char *session)
{
    stop_watching(clip);
    clip->session = g_strdup(session);
    devtools_post(clip->devtools, session, "Page.startScreencast",
                  json_pack("{ss si si}", "format", "png", "maxWidth", clip->width, "maxHeight", clip->height));
}

Clip *clip_start(DevTools *devtools, const Device *device, const char *session, Wait wait, GError **error)
{
    if (!file_remove_tree(AT_FDCWD, FRAME_FOLDER, error))
        return NULL;
    if (g_mkdir_with_parents(FRAME_FOLDER, 0700) < 0)
        return or_null(fail_errno(error, errno, "making " FRAME_FOLDER));
    g_autoptr(Clip) clip = g_new0(Clip, 1);
    *clip = (Clip){.devtools = devtools, .width = device->width, .height = device->height};
    clip->moves = g_array_new(FALSE, FALSE, sizeof(PointerMove));
    g_array_append_vals(clip->moves, &(PointerMove){.to = {clip->width / 2.0, clip->height / 2.0}}, 1);
    devtools_add_handler(devtools, on_event, clip);
    clip_watch(clip, session);
    for (Wait patience = wait_within(wait, FIRST_FRAME_S); !clip->started_us;)
        if (!devtools_listen(devtools, FIRST_FRAME_S, patience, error))
            return or_null(fail_prefix(error, "waiting for the recording's first frame"));
    return devtools_pause(devtools, LEAD_IN_S, wait, error) ? g_steal_pointer(&clip) : NULL;
}

void clip_free(Clip *clip)
{
    if (!clip)
        return;
    stop_watching(clip);
    devtools_remove_handler(clip->devtools, clip);
    file_remove_tree(AT_FDCWD, FRAME_FOLDER, NULL);
    g_array_unref(clip->moves);
    g_free(clip);
}

void clip_move_pointer(Clip *clip, Point to, double seconds)
{
    g_array_append_vals(clip->moves, &(PointerMove){elapsed_s(clip), seconds, to, false}, 1);
}

void clip_mark_click(Clip *clip)
{
    g_array_append_vals(clip->moves, &(PointerMove){.start_s = elapsed_s(clip), .is_click = true}, 1);
}

static pid_t spawn_encoder(const Clip *clip, int input, int log, GError **error)
{
    g_autofree char *program = find_encoder(error);
    g_autofree char *size = g_strdup_printf("%dx%d", clip->width, clip->height);
    static const char path[] = SHOT_CLIP_PATH;
    /* clang-format off */
    const char *const argv[] = {
        program, "-v", "error", "-y",
        "-f", "rawvideo", "-pix_fmt", "rgb24", "-s", size, "-r", G_STRINGIFY(FRAME_RATE), "-i", "-",
        /* Players guess the colour space, and differently, unless it is named. */
        "-vf", "scale=out_color_matrix=bt709", "-colorspace", "bt709", "-color_primaries", "bt709",
        "-color_trc", "iec61966-2-1",
        /* At this rate the longest clip stays under SHOT_MAX_CLIP_BYTES. */
        "-c:v", "libx264", "-preset", "veryfast", "-crf", "22", "-maxrate", "2M", "-bufsize", "4M",
        "-pix_fmt", "yuv420p", "-movflags", "+faststart", path, NULL,
    };
    /* clang-format on */
    const int fds[] = {input, log, log};
    ProcessSpec spec = {.argv = argv, .envp = (const char *const *)environ, .fds = fds, .fd_count = G_N_ELEMENTS(fds)};
    return program ? process_spawn(&spec, error) : -1;
}

static bool send_frame(int socket, const Picture *frame, Wait wait)
{
    for (size_t done = 0, size = (size_t)frame->width * (size_t)frame->height * 3; done < size;) {
        ssize_t count = send(socket, frame->pixels + done, size - done, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (count >= 0)
            done += (size_t)count;
        else if (errno != EAGAIN || !wait_fd(socket, POLLOUT, wait, NULL))
            return false;
    }
    return true;
}

/* Stops early if the encoder does, whose own status then says why. */
static void send_frames(const Clip *clip, int count, int socket, Wait wait)
{
    g_autoptr(Picture) page = picture_new(clip->width, clip->height, 0xffffff);
    g_autoptr(Picture) frame = picture_new(clip->width, clip->height, 0xffffff);
    for (int number = 0; number < count; number++) {
        g_autofree char *path = g_strdup_printf(FRAME_PATH, number);
        g_autoptr(GBytes) png = file_read(path, SHOT_MAX_TILE_BYTES, NULL);
        g_autoptr(Picture) drawn = png ? picture_decode(png, NULL) : NULL;
        /* A new tab's first frames have the size of its window, before it takes the device's. */
        if (drawn && ABS(drawn->width - clip->width) <= 1)
            picture_paste(page, drawn, 0, 0);
        picture_paste(frame, page, 0, 0);
        pointer_draw(frame, clip->moves, (double)number / FRAME_RATE);
        if (!send_frame(socket, frame, wait))
            return;
    }
}

static bool encode(const Clip *clip, int count, Wait wait, GError **error)
{
    auto_fd int ours = -1, theirs = -1;
    auto_fd int log = memfd_create("ffmpeg.log", MFD_CLOEXEC);
    pid_t pid = socket_pair_open(&ours, &theirs, error) ? spawn_encoder(clip, theirs, log, error) : -1;
    if (pid < 0)
        return false;
    fd_close(&theirs);
    send_frames(clip, count, ours, wait);
    fd_close(&ours);
    int status = 0;
    if (!process_wait(pid, &status, wait, error) || !wait_check(wait, error))
        return fail_prefix(error, "encoding the recording");
    char head[LOG_BYTES];
    ssize_t size = pread(log, head, sizeof head, 0);
    g_autofree char *said = text_from_bytes(head, (size_t)MAX(size, 0));
    return status == 0 || fail(error, ERROR_FAILED, "ffmpeg could not encode the recording: %s", g_strstrip(said));
}

json_t *clip_finish(Clip *clip, Wait wait, GError **error)
{
    if (!devtools_pause(clip->devtools, LEAD_OUT_S, wait, error))
        return NULL;
    stop_watching(clip);
    int wanted = (int)(elapsed_s(clip) * FRAME_RATE) + 1;
    int count = MIN(wanted, MAX_FRAMES);
    struct stat file;
    if (!encode(clip, count, wait, error))
        return NULL;
    if (stat(SHOT_CLIP_PATH, &file) < 0)
        return or_null(fail_errno(error, errno, "reading the recording"));
    return json_pack("{si sI sb}", "seconds", (count + FRAME_RATE / 2) / FRAME_RATE, "bytes", (json_int_t)file.st_size,
                     "cut", wanted > count);
}
