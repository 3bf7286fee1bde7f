/* A stand-in for libnvidia-ml.so.1, for the demo and the tests. It plays the cards that the
 * directory $GPUIDX_FAKE_GPUS describes:
 *
 *   cards    a line for each card, in PCI order: MINOR UUID [SERIAL]
 *   loadN    what /dev/nvidiaN is doing: PERCENT MEBIBYTES WATTS [hung|lost|mig|old|unified]
 *   paceN    how hard it works: MEMORY-PERCENT MEGAHERTZ; else half its percent, and 1410
 *   pidN     a line for each process that is on it: PID [MEBIBYTES]
 *   xidN     an Xid that it raises, once unless told: XID [TIMES]
 *   healthN  lines of NAME NUMBER: ecc, pending, failed, sram, lanes, reasons, pages, recovery,
 *            nvlinks (how many of four are up) or crc
 *
 * It makes the file openN while the card is open.
 * An "old" card has no energy counter, and a "unified" one, like a GB10, no memory query. A card
 * without a load file is idle, at 50 W. Without the file `cards`, the driver is not loaded.
 * A card with `pages` remaps no rows, like one before Ampere. Without `recovery`, the driver is one
 * that names no recovery action. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { SUCCESS = 0, NOT_SUPPORTED = 3, NO_DRIVER = 9, TIMEOUT = 10, LOST = 15, WRONG_VERSION = 25 };
enum { MAX_CARDS = 64, MAX_PATH = 4096 };

struct card {
  unsigned minor, percent, mebibytes, watts, xid, xids_left;
  char uuid[96], serial[30], state[16];
  double joules, counted_at;
  uint64_t events;
  long recovery;
};

static struct card cards[MAX_CARDS];
static unsigned card_count;

static void name_file(char* path, const char* name, const struct card* card) {
  const int length = snprintf(path, MAX_PATH, "%s/%s", getenv("GPUIDX_FAKE_GPUS"), name);
  if (card != NULL) snprintf(path + length, MAX_PATH - length, "%u", card->minor);
}

static FILE* open_file(char* path, const char* name, const struct card* card) {
  name_file(path, name, card);
  return fopen(path, "r");
}

/* A file that is just being written leaves the card as it was. */
static void read_load(struct card* card) {
  char path[MAX_PATH], state[16] = "";
  FILE* file = open_file(path, "load", card);
  if (file == NULL) return;
  if (fscanf(file, "%u %u %u %15s", &card->percent, &card->mebibytes, &card->watts, state) >= 3) {
    strcpy(card->state, state);
  }
  fclose(file);
}

static int is(const struct card* card, const char* state) {
  return strcmp(card->state, state) == 0;
}

static int check(struct card* card) {
  for (read_load(card); is(card, "hung"); read_load(card)) usleep(100000);
  return is(card, "lost") ? LOST : SUCCESS;
}

const char* nvmlErrorString(int status) { return status == LOST ? "card lost" : "no driver"; }

int nvmlInit_v2(void) {
  char path[MAX_PATH];
  FILE* file = getenv("GPUIDX_FAKE_GPUS") != NULL ? open_file(path, "cards", NULL) : NULL;
  if (file == NULL) return NO_DRIVER;
  for (card_count = 0; card_count < MAX_CARDS; ++card_count) {
    struct card* card = &cards[card_count];
    char line[256];
    if (fgets(line, sizeof line, file) == NULL) break;
    if (sscanf(line, "%u %95s %29s", &card->minor, card->uuid, card->serial) < 2) break;
    card->watts = 50;
  }
  fclose(file);
  return SUCCESS;
}

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = card_count;
  return SUCCESS;
}

int nvmlShutdown(void) {
  char path[MAX_PATH];
  for (unsigned i = 0; i < card_count; ++i) {
    name_file(path, "open", &cards[i]);
    unlink(path);
  }
  return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned position, struct card** card) {
  *card = &cards[position];
  char path[MAX_PATH];
  name_file(path, "open", *card);
  close(creat(path, 0644));
  return check(*card);
}

int nvmlDeviceGetHandleByPciBusId_v2(const char* address, struct card** card) {
  const unsigned bus = strtoul(strchr(address, ':') + 1, NULL, 16);
  return nvmlDeviceGetHandleByIndex_v2(bus / 0x10 - 1, card);
}

int nvmlDeviceGetUUID(struct card* card, char* uuid, unsigned size) {
  snprintf(uuid, size, "%s", card->uuid);
  return SUCCESS;
}

static int tell(const char* text, char* buffer, unsigned size) {
  snprintf(buffer, size, "%s", text);
  return *text != '\0' ? SUCCESS : NOT_SUPPORTED;
}

int nvmlDeviceGetSerial(struct card* card, char* text, unsigned size) {
  return tell(card->serial, text, size);
}

int nvmlDeviceGetName(struct card* card, char* text, unsigned size) {
  (void)card;
  return tell("Stand-in GPU", text, size);
}

int nvmlDeviceGetBoardPartNumber(struct card* card, char* text, unsigned size) {
  (void)card;
  return tell("900-00000-0000-000", text, size);
}

int nvmlDeviceGetVbiosVersion(struct card* card, char* text, unsigned size) {
  (void)card;
  return tell("92.00.00.00.01", text, size);
}

int nvmlSystemGetDriverVersion(char* text, unsigned size) { return tell("570.00.01", text, size); }

static long health(const struct card* card, const char* wanted, long otherwise) {
  char path[MAX_PATH], name[16];
  FILE* file = open_file(path, "health", card);
  for (long value; file != NULL && fscanf(file, "%15s %li", name, &value) == 2;) {
    if (strcmp(name, wanted) == 0) otherwise = value;
  }
  if (file != NULL) fclose(file);
  return otherwise;
}

/* Only the uncorrected errors since the driver was loaded are played. */
int nvmlDeviceGetTotalEccErrors(struct card* card, int type, int counter, uint64_t* errors) {
  *errors = type == 1 && counter == 0 ? health(card, "ecc", 0) : 77;
  return check(card);
}

int nvmlDeviceGetRemappedRows(struct card* card, unsigned* corrected, unsigned* uncorrected,
                              unsigned* is_pending, unsigned* has_failed) {
  *corrected = *uncorrected = 3;
  *is_pending = health(card, "pending", 0);
  *has_failed = health(card, "failed", 0);
  return health(card, "pages", -1) >= 0 || is(card, "mig") ? NOT_SUPPORTED : check(card);
}

/* A version, eleven counts of 64 bits, and the flag at byte 96. */
int nvmlDeviceGetSramEccErrorStatus(struct card* card, unsigned* status) {
  if (status[0] != 0x01000068) return WRONG_VERSION;
  status[24] = health(card, "sram", 0);
  return check(card);
}

int nvmlDeviceGetCurrPcieLinkWidth(struct card* card, unsigned* lanes) {
  *lanes = health(card, "lanes", 16);
  return check(card);
}

int nvmlDeviceGetMaxPcieLinkWidth(struct card* card, unsigned* lanes) {
  (void)card;
  *lanes = 16;
  return SUCCESS;
}

int nvmlDeviceGetNvLinkState(struct card* card, unsigned link, int* state) {
  const long up = link < 4 ? health(card, "nvlinks", -1) : -1;
  *state = link < up;
  return up < 0 ? NOT_SUPPORTED : SUCCESS;
}

int nvmlDeviceGetNvLinkErrorCounter(struct card* card, unsigned link, int counter,
                                    uint64_t* errors) {
  *errors = link == 0 && counter == 2 ? health(card, "crc", 0) : 0;
  return SUCCESS;
}

/* 1 stands for an idle card. */
int nvmlDeviceGetCurrentClocksThrottleReasons(struct card* card, uint64_t* reasons) {
  *reasons = health(card, "reasons", 1);
  return check(card);
}

/* Of a field's ten words, the first is its id, and the last four its type, status and value. */
int nvmlDeviceGetFieldValues(struct card* card, int count, unsigned* field) {
  const long pages = health(card, "pages", -1);
  for (; count > 0; --count, field += 10) {
    long value = field[0] == 230 ? health(card, "recovery", -1) : -1;
    if (pages >= 0 && field[0] == 29) value = pages / 2;
    if (pages >= 0 && field[0] == 30) value = pages - pages / 2;
    if (pages >= 0 && field[0] == 31) value = health(card, "pending", 0);
    field[6] = 1;
    field[7] = value >= 0 ? SUCCESS : NOT_SUPPORTED;
    field[8] = value;
    field[9] = ~0U;
  }
  return check(card);
}

int nvmlDeviceGetMinorNumber(struct card* card, unsigned* minor) {
  *minor = card->minor;
  return SUCCESS;
}

/* The buses are 0x10, 0x20 and so on. The bus follows 16 bytes of text and the domain. */
int nvmlDeviceGetPciInfo_v3(struct card* card, unsigned* info) {
  memset(info, 0, 68);
  info[5] = 0x10 * (card - cards + 1);
  return SUCCESS;
}

static void read_pace(const struct card* card, unsigned* memory_percent, unsigned* megahertz) {
  char path[MAX_PATH];
  FILE* file = open_file(path, "pace", card);
  if (file == NULL || fscanf(file, "%u %u", memory_percent, megahertz) != 2) {
    *memory_percent = (card->percent + 1) / 2;
    *megahertz = 1410;
  }
  if (file != NULL) fclose(file);
}

/* 1 stands for the cores. */
int nvmlDeviceGetClockInfo(struct card* card, int clock, unsigned* megahertz) {
  unsigned memory_percent;
  read_pace(card, &memory_percent, megahertz);
  return clock == 1 ? SUCCESS : NOT_SUPPORTED;
}

int nvmlDeviceGetUtilizationRates(struct card* card, unsigned* rates) {
  const int status = check(card);
  rates[0] = card->percent;
  unsigned megahertz;
  read_pace(card, &rates[1], &megahertz);
  return is(card, "mig") ? NOT_SUPPORTED : status;
}

int nvmlDeviceGetMigMode(struct card* card, unsigned* current, unsigned* pending) {
  *current = *pending = is(card, "mig");
  return SUCCESS;
}

/* A version, and then the bytes in all, reserved, free and used. */
int nvmlDeviceGetMemoryInfo_v2(struct card* card, uint64_t* memory) {
  unsigned version;
  memcpy(&version, memory, sizeof version);
  if (version != 0x02000028) return WRONG_VERSION;
  if (is(card, "unified")) return NOT_SUPPORTED;
  memory[1] = (uint64_t)40 << 30;
  memory[2] = 0;
  memory[4] = (uint64_t)card->mebibytes << 20;
  memory[3] = memory[1] - memory[4];
  return SUCCESS;
}

int nvmlDeviceGetPowerUsage(struct card* card, unsigned* milliwatts) {
  *milliwatts = card->watts * 1000;
  return SUCCESS;
}

int nvmlDeviceGetTotalEnergyConsumption(struct card* card, uint64_t* millijoules) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  const double seconds = now.tv_sec + now.tv_nsec / 1e9;
  card->joules += card->watts * (seconds - card->counted_at);
  card->counted_at = seconds;
  *millijoules = card->joules * 1000;
  return is(card, "old") ? NOT_SUPPORTED : SUCCESS;
}

/* Of a process's three words of 64 bits, the first is its pid and the second its bytes. */
int nvmlDeviceGetComputeRunningProcesses_v2(struct card* card, unsigned* count, uint64_t* process) {
  char path[MAX_PATH], line[64];
  FILE* file = open_file(path, "pid", card);
  const unsigned room = *count;
  for (*count = 0; file != NULL && *count < room && fgets(line, sizeof line, file) != NULL;) {
    unsigned pid, mebibytes = 0;
    if (sscanf(line, "%u %u", &pid, &mebibytes) < 1) continue;
    process[0] = pid;
    process[1] = (uint64_t)mebibytes << 20;
    process += 3;
    ++*count;
  }
  if (file != NULL) fclose(file);
  return SUCCESS;
}

/* A set holds one card. */
int nvmlEventSetCreate(struct card*** set) {
  *set = calloc(1, sizeof(void*));
  return SUCCESS;
}

/* Xids, and from the driver that names recovery actions, a change of that. */
int nvmlDeviceGetSupportedEventTypes(struct card* card, uint64_t* kinds) {
  *kinds = health(card, "recovery", -1) >= 0 ? 0x8008 : 8;
  return SUCCESS;
}

int nvmlDeviceRegisterEvents(struct card* card, uint64_t kinds, struct card** set) {
  uint64_t supported = 0;
  nvmlDeviceGetSupportedEventTypes(card, &supported);
  *set = card;
  card->events = kinds;
  card->recovery = health(card, "recovery", -1);
  return (kinds & ~supported) == 0 ? SUCCESS : NOT_SUPPORTED;
}

/* The event is the card, the kind and then the Xid. */
int nvmlEventSetWait_v2(struct card** set, uint64_t* event, unsigned milliseconds) {
  char path[MAX_PATH];
  struct card* card = *set;
  if ((card->events & 0x8000) != 0 && card->recovery != health(card, "recovery", -1)) {
    card->recovery = health(card, "recovery", -1);
    event[1] = 0x8000;
    return SUCCESS;
  }
  FILE* file = card->xids_left == 0 ? open_file(path, "xid", card) : NULL;
  if (file != NULL) {
    const int numbers = fscanf(file, "%u %u", &card->xid, &card->xids_left);
    if (numbers == 1) card->xids_left = 1;
    if (numbers >= 1) unlink(path);
    fclose(file);
  }
  if (card->xids_left == 0) {
    if (milliseconds > 0) usleep(1000 * milliseconds);
    return TIMEOUT;
  }
  --card->xids_left;
  event[1] = 8;
  event[2] = card->xid;
  return SUCCESS;
}
