package cabcast;

import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.attribute.PosixFilePermissions;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.DelegateToFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;

/** A node's disk. Without its native library, YARN starts a `chmod` for each file it unpacks. */
public class ForklessFs extends DelegateToFileSystem {
  ForklessFs(URI uri, Configuration configuration) throws IOException, URISyntaxException {
    super(uri, new RawLocalFileSystem(), configuration, "file", false);
  }

  @Override
  public void setPermission(Path path, FsPermission mode) throws IOException {
    String letters =
        mode.getUserAction().SYMBOL + mode.getGroupAction().SYMBOL + mode.getOtherAction().SYMBOL;
    Files.setPosixFilePermissions(
        ((RawLocalFileSystem) fsImpl).pathToFile(path).toPath(),
        PosixFilePermissions.fromString(letters));
  }

  @Override
  public boolean isValidName(String name) {
    return true;
  }
}
