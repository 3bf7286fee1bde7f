/* A directory service for glibc that knows user 70001 and group 70002, while it is up. */

#include <errno.h>
#include <grp.h>
#include <nss.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

static enum nss_status answer(int is_known, int* error) {
  *error = ENOENT; /* as from nslcd's module, whose socket is then missing */
  if (access(getenv("MOODY_IS_UP"), F_OK) != 0) return NSS_STATUS_UNAVAIL;
  return is_known ? NSS_STATUS_SUCCESS : NSS_STATUS_NOTFOUND;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,readability-non-const-parameter)
 */
enum nss_status _nss_moody_getpwuid_r(uid_t id, struct passwd* entry, char* buffer, size_t size,
                                      int* error) {
  (void)buffer, (void)size;
  *entry = (struct passwd){"ada", "x", id, 0, "", "/", "/bin/sh"};
  return answer(id == 70001, error);
}

enum nss_status _nss_moody_getgrgid_r(gid_t id, struct group* entry, char* buffer, size_t size,
                                      int* error) {
  static char* nobody[] = {NULL};
  (void)buffer, (void)size;
  *entry = (struct group){"optics", "x", id, nobody};
  return answer(id == 70002, error);
}
/* NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,readability-non-const-parameter)
 */
